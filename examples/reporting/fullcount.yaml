name: reporting

feeds:
  orders:
    database: sqlite:///ops.db
    table: orders
    date_column: placed
    every: day
    start: 2025-12-01
    end: 2025-12-10
    key: [id]
    columns: {id: integer, placed: date, cents: integer}
  payments:
    python: sources.py:payments
    every: day
    start: 2025-12-01
    end: 2025-12-10
    key: [order_id]
    columns: {order_id: integer, cents: integer}

datasets:
  open_amounts:
    inputs: [orders, payments]
    rows: equal
    sql: |
      SELECT id, placed, orders.cents - coalesce(payments.cents, 0) AS open_cents
      FROM orders LEFT JOIN payments ON order_id = id

exports:
  open_amounts_in_bi: {input: open_amounts, to: "sqlite:///bi.db", table: open_amounts}
