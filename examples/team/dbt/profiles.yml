shop:
  target: alone
  outputs:
    alone:
      type: duckdb
      path: dbt.duckdb
    # The warehouse exists once fullcount has run, so only the models below it attach it.
    with_fullcount:
      type: duckdb
      path: dbt.duckdb
      attach:
        - {path: ../.fullcount/warehouse.duckdb, alias: fullcount, read_only: true}
