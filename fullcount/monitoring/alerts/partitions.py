"""Conditions of partitions: held, failed, or published without some rows or with a warning."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select

from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_by_id, heads_of
from fullcount.ledger.decisions import ACCEPT, decisions_on
from fullcount.monitoring.advice import next_step, what_stands
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.project.monitoring import Severity
from fullcount.records import Attempt, Status
from fullcount.site import Site
from fullcount.wording import counted, label, listed

_MOST_EXPLAINED = 3
_RECENT = 7  # partitions
_ACCEPTED = "It has been accepted, and now needs a run: `fullcount run` publishes it."
_heads, _attempts = tables.heads.c, tables.attempts.c


def unpublished(site: Site, running: Collection[str]) -> Iterator[Condition]:
    """`running` has the id of each run that is alive."""
    query = (
        select(_heads.asset, _heads.status, _heads.partition, _heads.content, _attempts.id)
        .add_columns(_attempts.run_id, _attempts.recorded_at)
        .join(tables.attempts, _attempts.id == _heads.attempt_id)
        .where(_heads.status.in_([Status.HELD, Status.FAILED]))
    )
    with site.ledger.reading() as connection:
        found = sorted(tuple(row) for row in connection.execute(query) if row.asset in site.project.assets)
    for (name, status), group in groupby(found, lambda row: row[:2]):
        _, _, keys, contents, ids, runs, times = zip(*group, strict=True)
        newest = list(attempts_by_id(site.ledger, ids[-_MOST_EXPLAINED:]).values())
        is_held = status == Status.HELD
        asset, heads = site.project.assets[name], heads_of(site.ledger, name)
        stands = what_stands(site.store, asset, heads, keys[-1])
        accepted = {(made.partition, made.subject) for made in decisions_on(site.ledger, name, [ACCEPT]) if is_held}
        is_accepted = accepted.issuperset(zip(keys, contents, strict=True)) and newest[-1].can_be_accepted
        yield Condition(
            kind=Trouble(status),
            asset=name,
            title=f"{which(name, keys)} {status}",
            lines=(*map(_explained, newest), *_account(keys), *filter(None, [stands])),
            action=_ACCEPTED if is_accepted else next_step(newest[-1], heads) or f"See `fullcount status {name}`.",
            recovery=f"{name} has no {status} partition any more",
            # Another bad file for the same day is news. Another failure of the same task is not.
            items=tuple(f"{key} {content[:8]}" for key, content in zip(keys, contents, strict=True))
            if is_held
            else keys,
            grew_at=max((at for run, at in zip(runs, times, strict=True) if run in running), default=None),
            is_of_the_past=asset.kind.is_table and is_of_the_past(keys[-1], heads),
        )


def quarantined(site: Site, running: Collection[str]) -> Iterator[Condition]:
    """Warn of rows that a feed's newest load set aside. The next load without any ends the warning."""
    for name, feed in site.project.settings.feeds.items():
        if not (feed.bad_rows and (rows := _newest_load(site, name, _attempts.quarantine.is_not(None)))):
            continue
        keys = [row.partition for row in rows]
        newest = attempts_by_id(site.ledger, [row.id for row in rows[-_MOST_EXPLAINED:]]).values()
        counts = (f"{label(name, a.partition)}: {counted(a.result.quarantined, 'row')} set aside." for a in newest)
        yield Condition(
            kind=Trouble.QUARANTINED,
            asset=name,
            severity=Severity.WARNING,
            title=f"{which(name, keys)} published without some bad rows",
            lines=(*counts, *_account(keys), "That is within `bad_rows`, so readers get the rest."),
            action=f"See them with: fullcount query \"SELECT * FROM _quarantine WHERE asset = '{name}'\"",
            recovery=f"{name} was loaded with no bad rows",
            items=tuple(keys),
            grew_at=max(row.recorded_at for row in rows) if rows[0].run_id in running else None,
        )


def warned(site: Site, running: Collection[str]) -> Iterator[Condition]:
    """Tell of the user's own checks that warned in an asset's newest load. The next load without any ends it."""
    for name, asset in site.project.assets.items():
        if not (asset.checks and (rows := _newest_load(site, name, _heads.warnings != ""))):
            continue
        found = sorted(attempts_by_id(site.ledger, [row.id for row in rows]).values(), key=lambda a: a.partition)
        said = {a.partition: [w for w in a.warnings if w.check in asset.checks] for a in found}
        if keys := [key for key, warnings in said.items() if warnings]:
            lines = (f"{label(name, key)}: {' '.join(w.message for w in said[key])}" for key in keys[-_MOST_EXPLAINED:])
            yield Condition(
                kind=Trouble.WARNED,
                asset=name,
                severity=Severity.WARNING,
                title=f"{which(name, keys)} published with a warning",
                lines=(*lines, *_account(keys)),
                action=f"See the rows with: fullcount explain {label(name, keys[-1])}",
                recovery=f"{name} was loaded with no warning",
                items=tuple(f"{key} {warning.check}" for key in keys for warning in said[key]),
                grew_at=max(row.recorded_at for row in rows) if rows[0].run_id in running else None,
            )


def is_of_the_past(key: str, keys: Collection[str]) -> bool:
    return sum(other > key for other in keys) >= _RECENT


def which(name: str, keys: Sequence[str]) -> str:
    return label(name, keys[0]) if len(keys) == 1 else f"{counted(len(keys), 'partition')} of {name}"


def _newest_load(site: Site, name: str, condition: ColumnElement[bool]) -> Sequence[Row[Any, Any, Any, Any]]:
    newest = select(func.max(_heads.served_id)).where(_heads.asset == name).scalar_subquery()
    with site.ledger.reading() as connection:
        run = connection.scalar(select(_attempts.run_id).where(_attempts.id == newest))
        query = (
            select(_heads.partition, _attempts.id, _attempts.run_id, _attempts.recorded_at)
            .join(tables.attempts, _attempts.id == _heads.served_id)
            .where(_heads.asset == name, _attempts.run_id == run, condition)
        )
        return connection.execute(query.order_by(_heads.partition)).all()


def _explained(attempt: Attempt) -> str:
    return f"{label(attempt.asset, attempt.partition)}: {' '.join(attempt.reasons)[:1000]}"


def _account(keys: Sequence[str]) -> list[str]:
    if len(keys) <= _MOST_EXPLAINED:
        return []
    return [f"In all {len(keys):,}, from {keys[0]} to {keys[-1]}: {listed(keys, 10)}."]
