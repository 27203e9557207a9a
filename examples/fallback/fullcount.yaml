# A job whose first subnet has no addresses left. Run `fullcount run` in this folder; see docs/jobs.md.
name: fallback

feeds:
  orders:
    files: inbox/orders.csv
    columns:
      order_id: integer
      product: text
      quantity: integer

datasets:
  totals:
    inputs: [orders]
    job:
      command: ["{python}", totals_job.py, "{target.free_addresses}"]
      targets:
        - {name: subnet-a, free_addresses: 0}
        - {name: subnet-b, free_addresses: 250}
    key: [product]

  job_log:
    inputs:
      - {asset: totals, metadata: [job_id, job_target, job_rows]}
    sql: SELECT $totals_job_id AS job_id, $totals_job_target AS target, $totals_job_rows AS products
