"""How each partition below some others stands towards them now."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum

from fullcount.decisions.retraction import Partitions
from fullcount.edges.branches import BRANCH
from fullcount.ledger.attempts import attempts_by_id
from fullcount.records import Attempt, Status
from orchestration_assets.explain.reach import Key, Reach


class Impact(StrEnum):
    NOT_BUILT = "not built"
    HELD = "held"
    FAILED = "failed"
    ABSENT = "absent"
    RULED_OUT = "ruled out by its branch"
    BRANCHED = "served, and its branch looks at it"
    EARLIER = "served from an earlier version"
    WITHOUT = "served without it"
    CURRENT = "up to date"


@dataclass(frozen=True)
class Consumers:
    asset: str
    impact: Impact
    partitions: list[Key]
    owner: str | None


_Impacts = dict[str, dict[str, Impact]]  # by asset and partition


def consumers_of(reach: Reach, origins: Partitions) -> Iterator[Consumers]:
    project = reach.site.project
    impacts = {name: {key: _of_origin(reach, name, key) for key in keys} for name, keys in origins.items()}
    reached = {name: set(keys) for name, keys in origins.items()}
    for name in project.with_downstream(origins):
        asset = project.assets[name]
        if not (readers := reach.readers(asset, reached)):
            continue
        heads = reach.heads[name]
        numbers = {key: head.served_id or head.attempt_id for key in readers if (head := heads.get(key))}
        attempts = attempts_by_id(reach.site.ledger, numbers.values())
        grouped: dict[Impact, list[str]] = {}
        for key, read in sorted(readers.items()):
            impact = _of_consumer(reach, attempts.get(numbers.get(key, 0)), read, impacts)
            if key not in origins.get(name, ()) or impact in (Impact.EARLIER, Impact.WITHOUT):
                grouped.setdefault(impact, []).append(key)
                if impact not in (Impact.RULED_OUT, Impact.BRANCHED):  # no rows pass through these
                    impacts.setdefault(name, {})[key] = impact
                    reached.setdefault(name, set()).add(key)
        owner = asset.spec.owner or project.settings.owner
        yield from (Consumers(name, impact, keys, owner) for impact, keys in grouped.items())


def _of_origin(reach: Reach, asset: str, key: str) -> Impact:
    head = reach.heads[asset].get(key)
    return Impact.EARLIER if head and head.served_id and head.status != Status.PUBLISHED else Impact.CURRENT


def _of_consumer(
    reach: Reach, attempt: Attempt | None, read: list[tuple[str, Collection[str]]], impacts: _Impacts
) -> Impact:
    """`attempt` is the one that is served, or else the newest."""
    if attempt is None or attempt.status is Status.WAITING:
        return Impact.NOT_BUILT
    if attempt.status is not Status.PUBLISHED:
        is_ruled_out = attempt.status is Status.ABSENT and attempt.evidence.get(BRANCH, {}).get("path") == "skip"
        return Impact.RULED_OUT if is_ruled_out else Impact(attempt.status.value)
    pinned = {(pin.asset, pin.partition): pin.artifact for item in attempt.inputs for pin in item.pins}
    inputs = {item.asset for item in attempt.inputs}
    # MODEL@ALIAS is pinned by version, and the champion stays until a release or a person moves it.
    by_alias = {item.asset for item in reach.site.project.assets[attempt.asset].inputs if item.champion}
    found = {impacts[asset][""] for asset, _ in read if asset in by_alias}
    inputs -= by_alias
    past = {item.asset for item in attempt.inputs if item.is_past}
    for asset, key in ((asset, key) for asset, keys in read if asset in inputs for key in keys):
        head = reach.heads[asset].get(key)
        if (asset, key) not in pinned:
            found.add(Impact.WITHOUT)
        elif asset in past:
            found.add(Impact.CURRENT)
        else:
            found.add(impacts[asset][key] if head and head.served_artifact == pinned[asset, key] else Impact.EARLIER)
    worst_first = (Impact.EARLIER, Impact.WITHOUT, Impact.CURRENT)
    return next((impact for impact in worst_first if impact in found), Impact.EARLIER if found else Impact.BRANCHED)
