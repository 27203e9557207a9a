"""Load a table from PostgreSQL and export it again, beside dlt on its fastest settings: postgres.py [ROWS].

It needs the extra `bench`.
"""

import os
import sys
import tempfile
from pathlib import Path

from measuring import COMMAND, require_published, scratch, show, timed_with_memory

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.cluster import Postgres
from support.databases import Database

ROWS, DAYS = int(sys.argv[1]) if sys.argv[1:] else 5_000_000, 20
FILL = f"""
CREATE TABLE orders AS SELECT n::bigint AS id,
    timestamptz '2025-01-01 UTC' + n * interval '{DAYS} days' / {ROWS} AS placed,
    (array['north', 'south', 'isles'])[1 + n % 3] AS shop, (1 + random() * 49)::bigint AS units,
    round((random() * 500)::numeric, 2)::float8 AS price, md5(n::text) AS token
FROM generate_series(0, {ROWS - 1}) n; CREATE INDEX ON orders (placed); ANALYZE orders
"""
DLT = """
import sys, dlt, pyarrow.dataset
from dlt.sources.sql_database import sql_table
direction, url, way = sys.argv[1:]
if direction == "in":
    url = url.replace("://", "+psycopg2://")
    rows = sql_table(url, "orders", backend=way, chunk_size=200_000, reflection_level="full")
    pipeline = dlt.pipeline("load", "state", destination=dlt.destinations.filesystem("dlt"), dataset_name="d")
    pipeline.run(rows, loader_file_format="parquet")
else:
    rows = dlt.resource(pyarrow.dataset.dataset("dlt/d/orders").to_batches(), name="orders")
    pipeline = dlt.pipeline(way, "state", destination=dlt.destinations.postgres(url), dataset_name=way)
    pipeline.run(rows, loader_file_format=way)
"""
os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "DATA_WRITER__FILE_MAX_ITEMS": "250000", "LOAD__WORKERS": "2"}
os.environ |= {"DATA_WRITER__BUFFER_MAX_ITEMS": "200000", "NORMALIZE__DATA_WRITER__DISABLE_COMPRESSION": "true"}

with tempfile.TemporaryDirectory() as folder, scratch() as project:
    server = Postgres(folder)
    server.control("start")
    try:
        url = server.url()
        Database("postgresql", url).run(FILL)
        columns = {
            "id": "integer",
            "placed": "timestamp",
            "shop": "text",
            "units": "integer",
            "price": "float",
            "token": "text",
        }
        feed = {"database": url, "table": "orders", "every": "day", "start": "2025-01-01", "end": f"2025-01-{DAYS}"}
        feed |= {"date_column": "placed", "key": ["id"], "columns": columns}
        project.declare(feeds={"orders": feed}, exports={"copy": {"input": "orders", "to": url, "table": "copy"}})
        for title, asset in (("From PostgreSQL", "orders"), ("To PostgreSQL", "copy")):
            show(title, "fullcount", *timed_with_memory([*COMMAND, "run", asset], project.root))
            require_published(project, asset, DAYS)
        for title, direction, way in (("From", "in", "connectorx"), ("To", "out", "csv"), ("To", "out", "parquet")):
            command = [sys.executable, "-c", DLT, direction, url, way]
            show(f"{title} PostgreSQL", f"dlt, {way}", *timed_with_memory(command, project.root))
    finally:
        server.control("stop", "immediate")
