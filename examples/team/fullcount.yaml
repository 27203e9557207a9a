name: shop

feeds:
  orders:
    description: The orders of one day, as the shop system exports them.
    deps: [download]
    files: "inbox/orders_{date:%Y-%m-%d}.csv"
    every: day
    start: 2025-03-03
    end: 2025-03-23
    columns:
      order_id: {type: text, nullable: false}
      store: text
      product: text
      quantity: {type: integer, min: 1}
    key: [order_id]
    segments: [store]

  products:
    description: What is on sale, as dbt exports it.
    deps: [catalogue]
    files: inbox/products.parquet
    columns:
      product: text
      cents: {type: integer, nullable: false, min: 1}
    key: [product]

datasets:
  order_values:
    description: Each order with its value.
    inputs: [orders, products]
    sql: SELECT order_id, store, product, quantity * cents AS cents FROM orders JOIN products USING (product)
    rows: {equal: orders}
