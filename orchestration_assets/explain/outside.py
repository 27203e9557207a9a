"""The effects on outside systems, and the decisions, that belong to some partitions or to a run."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, func, select

from fullcount.effects.journal import effects_where, steps_of
from fullcount.effects.model import State
from fullcount.ledger.decisions import Decision, decisions_on
from fullcount.ledger.tables import effects
from fullcount.site import Site
from orchestration_assets.explain.reach import Key


@dataclass(frozen=True)
class ShownEffect:
    id: int
    kind: str
    target: str
    asset: str
    partition: Key
    state: State
    is_newest: bool  # of its kind for its target
    calls: int
    note: str
    change: dict[str, Any]
    expected: dict[str, Any]
    result: dict[str, Any]
    steps: list[dict[str, Any]]


@dataclass(frozen=True)
class ShownDecision:
    kind: str
    asset: str
    partition: Key
    author: str
    reason: str
    at: datetime
    details: dict[str, Any]


def shown_effects(site: Site, condition: ColumnElement[bool], keys: set[str] | None = None) -> list[ShownEffect]:
    found = [effect for effect in effects_where(site.ledger, condition) if keys is None or effect.partition in keys]
    columns = effects.c
    query = select(func.max(columns.id)).where(columns.asset.in_({effect.asset for effect in found}))
    with site.ledger.reading() as connection:
        newest = set(
            connection.scalars(query.where(columns.state != State.REFUSED).group_by(columns.kind, columns.target))
        )
    return [
        ShownEffect(
            id=effect.id,
            kind=effect.kind,
            target=effect.target,
            asset=effect.asset,
            partition=effect.partition,
            state=effect.state,
            is_newest=effect.id in newest,
            calls=effect.calls,
            note=effect.note,
            change=effect.change,
            expected=effect.expected,
            result=effect.result,
            steps=[{"state": s.state, "note": s.note, "at": _moment(s.at)} for s in steps_of(site.ledger, effect)],
        )
        for effect in found
    ]


def shown_decisions(site: Site, asset: str, keys: set[str], run_id: str | None = None) -> list[ShownDecision]:
    """For a run, leave out what other runs have decided, such as the branches that their jobs took."""

    def belongs(decision: Decision) -> bool:
        if run_id and "run_id" in decision.details:
            return bool(decision.details["run_id"] == run_id)
        return decision.partition in keys

    return [
        ShownDecision(
            made.kind, asset, made.partition, made.author, made.reason, _moment(made.decided_at), made.details
        )
        for made in decisions_on(site.ledger, asset)
        if belongs(made)
    ]


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
