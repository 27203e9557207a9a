"""Where every partition stands, as `fullcount status` reports it."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from fullcount.edges.pins import Pinner, Unready
from fullcount.edges.versions import Versions, rests_on_older
from fullcount.freshness.block import blocked_by_lateness
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.phrases import local_time
from fullcount.ledger.attempts import all_heads, attempts_by_id
from fullcount.partitions.timeline import Timeline
from fullcount.periods import UNPARTITIONED
from fullcount.records import NOT_FETCHED, Head, Status
from fullcount.releases.breaches import TRAINED_ON
from fullcount.site import Site

DAY_OFF = "A day off: nothing is expected."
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
    is_late: bool = False  # under the asset's own deadline
    is_behind: bool = False  # what is served was built from an older version of its inputs
    warnings: Sequence[str] = ()


def standings(site: Site, timeline: Timeline, names: Sequence[str]) -> Iterator[Standing]:
    heads = all_heads(site.ledger, site.project.with_upstream(names))
    troubled = (h.attempt_id for name in names for h in heads[name].values() if h.status != Status.PUBLISHED)
    attempts = attempts_by_id(site.ledger, troubled)
    lateness, versions = Lateness(site, timeline=timeline), Versions(timeline, heads)
    for name in names:
        asset = site.project.assets[name]
        pinner, behind = Pinner(asset, timeline, heads), versions.behind(name)
        overdue = lateness.overdue(name)
        late = {debt.partition if asset.cadence else UNPARTITIONED: debt.due for debt in overdue}
        blocked = blocked_by_lateness(site, timeline, asset)
        for key in sorted({*timeline.keys(name), *heads[name], *late}):
            if head := heads[name].get(key):
                reasons = attempts[head.attempt_id].reasons if head.attempt_id in attempts else []
                if TRAINED_ON in reasons:
                    continue
                standing = Standing(name, key, _state(head), head.served_rows, reasons, head.status == Status.ABSENT)
                if head.warnings or key in behind:
                    stale = [f"It {rests_on_older(behind[key])}"] if key in behind else []
                    standing = standing._replace(
                        warnings=[*head.warnings.splitlines(), *stale], is_behind=key in behind
                    )
            elif asset.kind.is_delivered and key in timeline.deliveries(name).files:
                standing = Standing(name, key, State.MISSING, None, [blocked or _NOT_BUILT])
            elif key and name in lateness.watched and _is_day_off(lateness, name, key):
                standing = Standing(name, key, State.MISSING, None, [DAY_OFF], is_absent=True)
            elif asset.kind.is_delivered:
                reason = NOT_FETCHED if site.project.settings.feeds[name].is_fetched else "No file has arrived."
                standing = Standing(name, key, State.MISSING, None, [timeline.deliveries(name).outage or reason])
            else:
                pinned = pinner.pin(key)
                reason = pinned.reason if isinstance(pinned, Unready) else blocked or _NOT_BUILT
                standing = Standing(name, key, State.MISSING, None, [reason])
            if key in late:
                reason = f"It was due at {local_time(late[key], site.project.zone)}."
                standing = standing._replace(reasons=[*standing.reasons, reason], is_late=True)
            yield standing


def _is_day_off(lateness: Lateness, name: str, key: str) -> bool:
    return lateness.schedule.is_off(name, lateness.schedule.calendar(name).period_of(key))


def _state(head: Head) -> State:
    if head.status in (Status.WAITING, Status.ABSENT):
        return State.PUBLISHED if head.served_id else State.MISSING
    return State(head.status)
