"""Each kind of source that is asked. A worker imports a kind's libraries only when it is called."""

from collections.abc import Callable
from typing import NamedTuple

from fullcount.project.feed import Feed
from fullcount.sources.fetching.protocol import Answer, Order


class Fetcher(NamedTuple):
    fetch: Callable[[Order], Answer]  # runs in a worker, and raises if the source cannot be read whole
    most_at_once: int  # partitions


def fetcher_of(feed: Feed) -> Fetcher:
    return Fetcher(_from_a_database, 128) if feed.database else Fetcher(_from_a_function, 1)


def _from_a_database(order: Order) -> Answer:
    from fullcount.sources.fetching.database import fetch

    return fetch(order)


def _from_a_function(order: Order) -> Answer:
    from fullcount.sources.fetching.function import fetch

    return fetch(order)
