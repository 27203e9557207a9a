# The manual's pages start from this project, and add to the end of this file. `python send.py DAYS` fills the inbox.
name: shop

feeds:
  orders:
    files: "inbox/orders_{date:%Y-%m-%d}.csv"
    every: day
    end: 2025-03-31  # otherwise every day since then would be expected too
    columns: {id: text, placed: timestamp, shop: text, items: integer, amount: float}
    key: [id]
