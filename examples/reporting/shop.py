"""A made-up shop. It writes its orders to ops.db, and serves its payments in pages until it is stopped.

python shop.py PORT
"""

import json
import sqlite3
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ORDERS = [(day * 100 + n, f"2025-12-{day:02}", 500 + 7 * n) for day in range(1, 11) for n in range(100)]
PAGE = 25


class Payments(BaseHTTPRequestHandler):
    def do_GET(self):
        day, page = self.path.split("/")[-2:]
        paid = [{"order_id": id_, "cents": cents} for id_, placed, cents in ORDERS if placed == day and id_ % 10]
        start = int(page) * PAGE
        following = int(page) + 1 if start + PAGE < len(paid) else None
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            json.dumps({"data": paid[start : start + PAGE], "next": following, "total": len(paid)}).encode()
        )

    def log_message(self, *_):
        pass


with closing(sqlite3.connect("ops.db")) as database, database:
    database.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, placed DATE, cents INTEGER)")
    database.executemany("INSERT INTO orders VALUES (?, ?, ?)", ORDERS)
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Payments).serve_forever()
