"""Refuse an edit of the project file that would lose or garble what is stored, before anything changes."""

from typing import Any

from fullcount.errors import UsageError
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.base import Location
from fullcount.project.loader import refusal
from orchestration_assets.kinds import kind_of
from orchestration_assets.protocol.kind import AssetKind


def refusals(timeline: Timeline) -> list[tuple[Location, str]]:
    by_kind: dict[AssetKind[Any], list[Asset]] = {}
    for asset in timeline.site.project.assets.values():
        by_kind.setdefault(kind_of(asset), []).append(asset)
    return [found for kind, assets in by_kind.items() for found in kind.refusals(timeline, assets)]


def refuse_harmful_edits(timeline: Timeline) -> None:
    if found := refusals(timeline):
        messages = (str(refusal(timeline.site.project, at, message)) for at, message in found)
        raise UsageError("\n".join([*messages, "Nothing was changed."]))
