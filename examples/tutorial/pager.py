"""Plays a chat channel: prints each alert that is posted to it.

python pager.py PORT
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Pager(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print(f"ALERT {alert['title']}\n{alert['message']}", flush=True)
        self.send_response_only(200)
        self.end_headers()


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Pager).serve_forever()
