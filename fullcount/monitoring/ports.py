"""Ports for the servers that fullcount starts."""

import os
import socket

from fullcount.errors import UsageError


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(
            f"{host}:{port} cannot be used: {os.strerror(error.errno or 0)}. Choose another port."
        ) from None


def url_of(host: str, port: int) -> str:
    """Return the address under which people reach a server that listens there."""
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}"
