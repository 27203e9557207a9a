"""A proxy that lets an alias move through to MLflow, loses the reply, and answers nothing from then on.

python proxy.py PORT SERVER_PORT
"""

import sys
from collections.abc import Callable
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: dict[str, str]
    body: bytes


class Reply(NamedTuple):
    status: int
    kind: str
    body: bytes


class Proxy(ThreadingHTTPServer):
    """`treat` decides what becomes of each request. If it returns no reply, the connection is dropped."""

    def __init__(self, port: int, server_port: int, treat: Callable[["Proxy", Request], Reply | None]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.upstream_port, self.treat, self.is_down = server_port, treat, False

    def forward(self, request: Request) -> Reply:
        connection = HTTPConnection("127.0.0.1", self.upstream_port)
        connection.request(request.method, request.path, request.body, request.headers)
        with connection.getresponse() as response:
            reply = Reply(response.status, response.getheader("Content-Type", "text/plain"), response.read())
        connection.close()
        return reply


class _Handler(BaseHTTPRequestHandler):
    server: Proxy

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name.lower() != "accept-encoding"}
        request = Request(self.command, self.path, headers, body)
        if not self.server.is_down and (reply := self.server.treat(self.server, request)):
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.kind)
            self.send_header("Content-Length", str(len(reply.body)))
            self.end_headers()
            self.wfile.write(reply.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def lose_the_reply_to_a_move(proxy: Proxy, request: Request) -> Reply | None:
    reply = proxy.forward(request)
    if request.method == "POST" and request.path.endswith("/registered-models/alias"):
        proxy.is_down = True
        return None
    return reply


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    Proxy(int(sys.argv[1]), int(sys.argv[2]), lose_the_reply_to_a_move).serve_forever()
