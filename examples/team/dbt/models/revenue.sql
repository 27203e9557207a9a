{{ config(materialized="table") }}

select _partition::date as day, store, sum(cents) as cents
from {{ source("fullcount", "order_values") }}
group by all
