"""Follow some rows up the graph, to the newest data that each has seen by any path."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from fullcount.partitions.standing import standing_periods
from fullcount.partitions.timeline import Timeline
from fullcount.partitions.windows import window_of
from fullcount.project.asset import Asset
from fullcount.project.inputs import Input
from fullcount.project.stages import EVALUATION_DATA

WHOLE = -1  # the period of an asset without partitions


class Sight(NamedTuple):
    until: datetime  # the end of the row's own period
    path: tuple[tuple[str, int], ...]  # assets and periods, from the row to what it has seen
    alias: Input | None = None  # the input like MODEL@champion, if the last of them reads one


def sights_from(timeline: Timeline, rows: Iterable[Sight], vouched: Collection[str]) -> Iterator[Sight]:
    """Yield where the paths end: at feeds and at aliases. Of the rows that reach one place, the earliest counts."""
    assets = timeline.site.project.assets
    reached: dict[str, dict[int, Sight]] = {name: {} for name in assets}

    def reach(sight: Sight) -> None:
        name, period = sight.path[-1]
        reached[name][period] = min(reached[name].get(period, sight), sight, key=lambda each: each.until)

    for row in rows:
        reach(row)
    for asset in (asset for asset in reversed(assets.values()) if asset.name not in vouched):
        for period, sight in reached[asset.name].items():
            if asset.kind.is_delivered:
                yield sight
            for item in _learnt_from(asset):
                if not item.champion and (newest := _newest_read(timeline, asset, period, item)) is not None:
                    reach(sight._replace(path=(*sight.path, (item.asset, newest))))
                elif item.champion and assets[item.asset].declared_name not in vouched:
                    yield sight._replace(alias=item)


def _learnt_from(asset: Asset) -> Iterator[Input]:
    """An asset's own earlier partitions have seen less than it does, and a model only checks its evaluation data."""
    for item in asset.other_inputs:
        if not (item.as_of or (asset.kind.is_model and item.name.startswith(EVALUATION_DATA))):
            yield item


def _newest_read(timeline: Timeline, asset: Asset, period: int, item: Input) -> int | None:
    own, upstream = timeline.span(asset.name), timeline.span(item.asset)
    if not upstream:
        return WHOLE
    if own and item.follows_partition:
        read = window_of(item, own.calendar, period, upstream.calendar)
    else:  # what has not come yet will be read when it does
        read = standing_periods(timeline, item)
    return read[-1] if read else None
