"""Held, failed and doubtful partitions in words: what happened, what readers get, and what to do next."""

from collections.abc import Sequence

from fullcount.edges.waits import WAIT
from fullcount.ledger.attempts import attempts_by_id, heads_of, warned_heads
from fullcount.ledger.coverage import newest_served
from fullcount.monitoring.advice import next_step, what_stands
from fullcount.project.model import MONITOR
from fullcount.records import Attempt, Status
from fullcount.site import Site
from fullcount.wording import counted, label

_MOST_PER_ASSET = 5


def describe_troubles(site: Site, names: Sequence[str], most: int | None = _MOST_PER_ASSET, told: int = 0) -> list[str]:
    """`told` is the newest attempt from before a run."""
    lines = []
    for name in names:
        ids = [
            head.attempt_id for head in heads_of(site.ledger, name, Status.HELD, Status.FAILED, Status.WAITING).values()
        ]
        heads = heads_of(site.ledger, name) if ids else {}
        alike: dict[tuple[str, ...], list[Attempt]] = {}
        for attempt in sorted(attempts_by_id(site.ledger, ids).values(), key=lambda attempt: attempt.partition):
            if attempt.status is not Status.WAITING or WAIT in attempt.evidence:  # waiting for data is no trouble
                alike.setdefault((attempt.status, *attempt.reasons), []).append(attempt)
        for first, *others in list(alike.values())[:most]:
            where = label(name, first.partition) + (f" and {len(others):,} more" if others else "")
            sentences = [
                *first.reasons,
                what_stands(site.store, site.project.assets[name], heads, first.partition),
                next_step(first, heads),
            ]
            lines.append(f"{where} {first.status}: {' '.join(filter(None, sentences))}")
        lines += _warnings(site, name, most, told)
        if most and (rest := sum(map(len, list(alike.values())[most:]))):
            lines.append(f"{name}: {counted(rest, 'more partition')}. See `fullcount status {name}`.")
    return lines


def _warnings(site: Site, name: str, most: int | None, told: int) -> list[str]:
    warned = sorted(warned_heads(site.ledger, name), reverse=True)
    if told and warned and site.project.assets[name].kind is MONITOR:  # its past is a record, with nothing to mend
        newest, *_ = newest_served(site.ledger, name) or ("",)
        warned = [head for head in warned if head.attempt_id > told or head.partition == newest]
    lines = [f"{label(name, head.partition)} warning: {' '.join(head.warnings.splitlines())}" for head in warned[:most]]
    if most and warned[most:]:
        lines.append(
            f"{name}: warnings on {counted(len(warned) - most, 'more partition')}. See `fullcount status {name}`."
        )
    return lines
