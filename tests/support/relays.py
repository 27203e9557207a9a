"""A relay on loopback, in front of a database, that can lose the reply to a commit."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager

from sqlalchemy import make_url


@contextmanager
def losing_a_commit(url, after):
    """Yield the relay's URL, and the list of lost replies. It loses one, on a connection that has sent `after`."""
    address, lost = make_url(url), []

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((address.host, address.port)) as server:
                is_marked = False
                while data := (ready := select.select([self.request, server], [], [])[0][0]).recv(1 << 16):
                    (self.request if ready is server else server).sendall(data)
                    is_marked |= ready is not server and after in data
                    if is_marked and ready is not server and b"COMMIT" in data and not lost:
                        lost.append(server.recv(1 << 16))
                        return

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        yield address.set(port=relay.server_address[1]).render_as_string(hide_password=False), lost
        relay.shutdown()
