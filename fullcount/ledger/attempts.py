"""Attempts, and the heads that say which of them readers are served."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, func, select

from fullcount.ledger import tables
from fullcount.ledger.database import Ledger, upsert
from fullcount.records import Attempt, Head, Pin, Status, Work

_MOST_PARAMETERS = 5000  # in one statement
_PAGE = 4  # attempts of one partition; the newest is usually enough
_Item = TypeVar("_Item")


@cache
def _codec() -> TypeAdapter[Attempt]:
    return TypeAdapter(Attempt)


def encode(attempt: Attempt) -> str:
    return _codec().dump_json(attempt, exclude_defaults=True).decode()


def decode(record: str) -> Attempt:
    return _codec().validate_json(record)


def in_chunks(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    everything = list(items)
    for start in range(0, len(everything), _MOST_PARAMETERS):
        yield everything[start : start + _MOST_PARAMETERS]


def heads_of(ledger: Ledger, asset: str, *statuses: Status) -> dict[str, Head]:
    """Return an asset's heads by partition: all, or those with some statuses."""
    wanted = [tables.heads.c.status.in_(statuses)] if statuses else []
    with ledger.reading() as connection:
        return {head.partition: head for head in _heads(connection, tables.heads.c.asset == asset, *wanted)}


def head_of(ledger: Ledger, asset: str, partition: str) -> Head | None:
    with ledger.reading() as connection:
        return next(_heads(connection, tables.heads.c.asset == asset, tables.heads.c.partition == partition), None)


def all_heads(ledger: Ledger, assets: Iterable[str]) -> dict[str, dict[str, Head]]:
    """Return the heads of several assets as they stood at one moment, by asset and partition."""
    found: dict[str, dict[str, Head]] = {asset: {} for asset in assets}
    with ledger.reading() as connection:
        for head in _heads(connection, tables.heads.c.asset.in_(found)):
            found[head.asset][head.partition] = head
    return found


def warned_heads(ledger: Ledger, asset: str) -> list[Head]:
    """Return the partitions that are published with a warning."""
    heads = tables.heads.c
    with ledger.reading() as connection:
        return list(_heads(connection, heads.asset == asset, heads.status == Status.PUBLISHED, heads.warnings != ""))


def served_at(ledger: Ledger, assets: Iterable[str], moment: float) -> dict[str, list[Pin]]:
    """Return what readers were served at a past moment, by asset."""
    columns = tables.attempts.c
    found: dict[str, list[Pin]] = {asset: [] for asset in assets}
    newest = (
        select(func.max(columns.id))
        .where(columns.asset.in_(found), columns.recorded_at <= moment)
        .where(columns.status.in_([Status.PUBLISHED, Status.ABSENT]))
        .group_by(columns.asset, columns.partition)
    )
    query = select(columns.asset, columns.partition, columns.artifact, columns.rows_out, columns.layout)
    with ledger.reading() as connection:
        for row in connection.execute(query.where(columns.id.in_(newest), columns.status == Status.PUBLISHED)):
            found[row.asset].append(Pin(*row))
    return {asset: sorted(pins) for asset, pins in found.items()}


def key_ranges(ledger: Ledger) -> dict[str, tuple[str, str]]:
    """Return the first and the last partition on record for each asset."""
    heads = tables.heads.c
    query = select(heads.asset, func.min(heads.partition), func.max(heads.partition)).group_by(heads.asset)
    with ledger.reading() as connection:
        return {asset: (first, last) for asset, first, last in connection.execute(query)}


def attempts_by_id(ledger: Ledger, ids: Iterable[int]) -> dict[int, Attempt]:
    return {
        attempt.id: attempt
        for chunk in in_chunks(ids)
        for attempt in attempts_where(ledger, tables.attempts.c.id.in_(chunk))
    }


def attempts_where(ledger: Ledger, *conditions: ColumnElement[bool]) -> list[Attempt]:
    """Return the matching attempts, oldest first."""
    query = select(tables.attempts.c.record).where(*conditions).order_by(tables.attempts.c.id)
    with ledger.reading() as connection:
        return [decode(record) for record in connection.scalars(query)]


def attempts_with_keys(ledger: Ledger, asset: str, keys: dict[str, str]) -> dict[str, Attempt]:
    """Given a computation's key by partition, return each partition's newest attempt that has a result for it."""
    columns = tables.attempts.c
    return {
        attempt.partition: attempt
        for chunk in in_chunks(keys)
        for attempt in attempts_where(
            ledger,
            columns.asset == asset,
            columns.partition.in_(chunk),
            columns.key.in_([keys[partition] for partition in chunk]),
            columns.status.in_([Status.PUBLISHED, Status.HELD]),
        )
    }


def newest_first(ledger: Ledger, asset: str, partition: str, since: float = 0) -> Iterator[Attempt]:
    """Yield a partition's attempts that got as far as a key, and decode each only when it is asked for."""
    columns = tables.attempts.c
    query = select(columns.record).where(columns.asset == asset, columns.partition == partition, columns.key != "")
    query, before = query.where(columns.recorded_at > since).order_by(columns.id.desc()), 1 << 62
    while True:
        with ledger.reading() as connection:
            page = connection.scalars(query.where(columns.id < before).limit(_PAGE)).all()
        for attempt in map(decode, page):
            before = attempt.id
            yield attempt
        if len(page) < _PAGE:
            return


def newest_attempt_id(ledger: Ledger) -> int:
    with ledger.reading() as connection:
        return _newest_id(connection)


def record(
    ledger: Ledger,
    entries: Sequence[tuple[Attempt, Head | None]],
    is_stored: Callable[[str], bool],
) -> list[Attempt | None]:
    """Record attempts of one asset in one transaction, which is what publishes them.

    Each comes with the head that was read before its inputs were. If the head has moved since, another
    attempt may have seen newer inputs, so this one is refused, and None stands in its place. So is one
    whose artifact is gone: clean-up deletes only inside a transaction, so it cannot go after this test.
    And so is one whose input has been withdrawn while it ran.
    """
    if not entries:
        return []
    columns = tables.heads.c
    with ledger.writing() as connection:
        present = {
            head.partition: head.attempt_id
            for chunk in in_chunks(attempt.partition for attempt, _ in entries)
            for head in _heads(connection, columns.asset == entries[0][0].asset, columns.partition.in_(chunk))
        }
        next_id, now = _newest_id(connection) + 1, time.time()
        current = (pinned for attempt, _ in entries for pinned in attempt.inputs if not pinned.is_past)
        withdrawn = _withdrawn(connection, {pin for pinned in current for pin in pinned.pins})
        recorded: list[Attempt | None] = []
        heads: list[dict[str, object]] = []
        for attempt, seen in entries:
            artifact = attempt.result.artifact if attempt.status is Status.PUBLISHED else None
            quarantine = attempt.result.quarantine if attempt.work is Work.BUILT else None
            has_moved = present.get(attempt.partition) != (seen.attempt_id if seen else None)
            lost_an_input = withdrawn and any(withdrawn.intersection(pinned.pins) for pinned in attempt.inputs)
            if has_moved or lost_an_input or any(a and not is_stored(a.name) for a in (artifact, quarantine)):
                recorded.append(None)
                continue
            numbered = replace(attempt, id=next_id + len(heads))
            recorded.append(numbered)
            heads.append(_next_head(numbered, seen, now)._asdict())
        if heads:
            connection.execute(tables.attempts.insert(), [_row(attempt, now) for attempt in recorded if attempt])
            upsert(connection, tables.heads, heads)
    return recorded


def _withdrawn(connection: Connection, pins: set[Pin]) -> set[Pin]:
    """Return the pins that are no longer served, of partitions that have been absent."""
    if not pins:
        return set()
    heads, attempts, keys = tables.heads.c, tables.attempts.c, [pin.partition for pin in pins]
    absence = select(attempts.id).where(
        attempts.asset == heads.asset, attempts.partition == heads.partition, attempts.status == Status.ABSENT
    )
    near = heads.asset.in_({pin.asset for pin in pins}), heads.partition.between(min(keys), max(keys))
    served = {(h.asset, h.partition): h.served_artifact for h in _heads(connection, *near, absence.exists())}
    return {pin for pin in pins if served.get((pin.asset, pin.partition), pin.artifact) != pin.artifact}


def _heads(connection: Connection, *conditions: ColumnElement[bool]) -> Iterator[Head]:
    return map(Head._make, connection.execute(select(tables.heads).where(*conditions)).all())


def _newest_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(tables.attempts.c.id))) or 0


def _next_head(attempt: Attempt, before: Head | None, now: float) -> Head:
    result, artifact = attempt.result, attempt.result.artifact
    newest = (attempt.id, attempt.status.value, attempt.key, attempt.audit_key, result.content)
    warnings = "\n".join(" ".join(warning.message.splitlines()) for warning in attempt.warnings)
    head = Head(attempt.asset, attempt.partition, *newest, None, None, None, None, None, None)._replace(
        branch_key=attempt.branch_key,
        warnings=warnings,
        declared_key=attempt.declared_key,
        looked_at=json.dumps(result.looked_at) if result.looked_at else "",
    )
    if attempt.status is Status.PUBLISHED and artifact:
        unchanged_since = before.served_at if before and before.served_identity == artifact.identity else None
        return head._replace(
            served_id=attempt.id,
            served_artifact=artifact.name,
            served_content=result.content,
            served_rows=result.rows_out,
            served_layout=artifact.layout,
            served_at=unchanged_since or now,
            served_identity=artifact.identity,
            served_seen_id=attempt.seen_id,
        )
    if before is None or attempt.status is Status.ABSENT:
        return head
    return head._replace(**{name: value for name, value in before._asdict().items() if "served" in name})


def _row(attempt: Attempt, now: float) -> dict[str, object]:
    artifact, quarantine = attempt.result.artifact, attempt.result.quarantine
    return {
        "id": attempt.id,
        "asset": attempt.asset,
        "partition": attempt.partition,
        "run_id": attempt.run_id,
        "status": attempt.status.value,
        "recorded_at": now,
        "key": attempt.key,
        "artifact": artifact.name if artifact else None,
        "quarantine": quarantine.name if quarantine else None,
        "rows_out": attempt.result.rows_out,
        "layout": artifact.layout if artifact else None,
        "record": encode(attempt),
    }


class Heads(dict[str, dict[str, Head]]):
    """Reads an asset's heads when they are first asked for."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def __missing__(self, asset: str) -> dict[str, Head]:
        return self.setdefault(asset, heads_of(self._ledger, asset))
