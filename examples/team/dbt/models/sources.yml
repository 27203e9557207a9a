sources:
  - name: fullcount
    database: fullcount
    schema: main
    tables:
      - name: order_values
        config:
          meta:
            dagster:
              asset_key: [order_values]
