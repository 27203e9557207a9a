"""Where every partition stands, as `fullcount status` reports it."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from fullcount.ledger.attempts import all_heads, attempts_by_id
from fullcount.pinning import Pinner, Unready
from fullcount.project.graph import Kind
from fullcount.records import Head, Status
from fullcount.site import Site
from fullcount.timeline import Timeline

_NOT_BUILT = "Not built yet. `fullcount run` builds it."


class State(StrEnum):
    PUBLISHED = "published"
    HELD = "held"
    FAILED = "failed"
    MISSING = "missing"


class Standing(NamedTuple):
    asset: str
    partition: str
    state: State  # of the newest attempt
    rows: int | None  # that readers get now
    reasons: list[str]
    is_absent: bool = False  # missing by decision or by a branch, so nothing is awaited


def standings(site: Site, timeline: Timeline, names: Sequence[str]) -> Iterator[Standing]:
    heads = all_heads(site.ledger, site.project.with_upstream(names))
    troubled = (h.attempt_id for name in names for h in heads[name].values() if h.status != Status.PUBLISHED)
    attempts = attempts_by_id(site.ledger, troubled)
    for name in names:
        asset = site.project.assets[name]
        pinner = Pinner(asset, timeline, heads)
        for key in sorted({*timeline.keys(name), *heads[name]}):
            if head := heads[name].get(key):
                reasons = attempts[head.attempt_id].reasons if head.attempt_id in attempts else []
                yield Standing(name, key, _state(head), head.served_rows, reasons, head.status == Status.ABSENT)
                continue
            if asset.kind is Kind.FEED:
                reason = _NOT_BUILT if key in timeline.deliveries(name).files else "No file has arrived."
            else:
                pinned = pinner.pin(key)
                reason = pinned.reason if isinstance(pinned, Unready) else _NOT_BUILT
            yield Standing(name, key, State.MISSING, None, [reason])


def _state(head: Head) -> State:
    if head.status in (Status.WAITING, Status.ABSENT):
        return State.PUBLISHED if head.served_id else State.MISSING
    return State(head.status)
