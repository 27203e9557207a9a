{{ config(materialized="external", location="../inbox/products.parquet") }}

select product, cents from {{ ref("price_list") }} where is_on_sale
