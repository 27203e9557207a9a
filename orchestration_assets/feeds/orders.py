"""Hand orders for a source's partitions to workers, a few batches ahead of whoever loads the answers."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial

from fullcount.errors import FullcountError, TaskError
from fullcount.records import Source
from fullcount.sources.fetching.fetchers import fetcher_of
from fullcount.sources.fetching.protocol import Order
from fullcount.wording import label
from fullcount.workers.output import labelled
from fullcount.workers.pool import Pool
from fullcount.workers.process import Try
from fullcount.workers.retries import submit_with_retries

Answers = dict[str, Source | FullcountError | None]  # by partition: None if it is unchanged
_BATCHES, _FEWEST, _MOST, _AHEAD = 12, 16, 128, 2
_SECONDS_BETWEEN_SIGNS = 5


def answers_to(asset: str, order: Order, pool: Pool) -> Iterator[Answers]:
    """Yield them in order, so that a crash loses little that was fetched. While a source is slow, yield none."""
    keys, fetcher, feed = list(order.periods), fetcher_of(order.feed), order.feed
    size = min(max(-(-len(keys) // _BATCHES), _FEWEST), _MOST)
    limits = (feed.timeout.total_seconds(), feed.retry.attempts, feed.retry.backoff.total_seconds())
    waiting, started = deque(_in_groups(keys, size)), deque[list[tuple[list[str], Future[list[Try]]]]]()
    outage: FullcountError | None = None
    while waiting or started:
        while waiting and len(started) < _AHEAD and not outage:
            calls = (
                (some, partial(labelled, label(asset, some[0]), partial(fetcher.fetch, _share(order, some))))
                for some in _in_groups(waiting.popleft(), fetcher.most_at_once)
            )
            started.append([(some, submit_with_retries(pool, call, *limits)) for some, call in calls])
        if not started:
            yield {key: outage for batch in waiting for key in batch}
            return
        while wait([task for _, task in started[0]], _SECONDS_BETWEEN_SIGNS).not_done:
            yield {}
        answers: Answers = {}
        tasks = [(some, task.result()) for some, task in started.popleft()]
        for some, (*earlier, last) in tasks:
            error = TaskError(f"{last.error}{f' ({len(earlier) + 1} tries)' if earlier else ''}", last.details)
            answers |= {key: last.value.get(key) if last.error is None else error for key in some}
        if all(tries[-1].is_transient for _, tries in tasks):  # the rest would only wait as long in vain
            outage = FullcountError(str(error))
        yield answers


def _in_groups(keys: list[str], size: int) -> Iterator[list[str]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))


def _share(order: Order, keys: list[str]) -> Order:
    return replace(
        order,
        periods={key: order.periods[key] for key in keys},
        stamps={key: order.stamps[key] for key in keys if key in order.stamps},
        has_newest=order.has_newest and keys[-1] == next(reversed(order.periods)),
    )
