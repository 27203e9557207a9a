"""Try a task again after a transient error, without holding a worker during the backoff."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from fullcount.workers.pool import Pool
from fullcount.workers.process import Try

_LONGEST_BACKOFF = 3600.0


def submit_with_retries(
    pool: Pool, call: Callable[[], Any], timeout: float, attempts: int, backoff: float
) -> Future[list[Try]]:
    """Return a future for all the tries. The last is the one that counts."""
    tries: list[Try] = []
    finished: Future[list[Try]] = Future()

    def submit() -> None:
        pool.submit(call, timeout).add_done_callback(settle)

    def settle(future: Future[Try]) -> None:
        tries.append(future.result())
        if tries[-1].is_transient and len(tries) < attempts:
            timer = threading.Timer(min(backoff * 2 ** (len(tries) - 1), _LONGEST_BACKOFF), submit)
            timer.daemon = True
            timer.start()
        else:
            finished.set_result(tries)

    submit()
    return finished
