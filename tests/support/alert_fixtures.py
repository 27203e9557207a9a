"""Channels for alerts to go to."""

import socket

import pytest

from support.watching import receiving


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture
def dead_url():
    """A channel on a port that is ours, and refuses each connection."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"json://127.0.0.1:{reserved.getsockname()[1]}"
