"""Which partitions read which, whether or not they have been built."""

from collections.abc import Collection
from typing import Annotated

from pydantic import PlainSerializer

from fullcount.decisions.retraction import Partitions
from fullcount.edges.pins import Pinner
from fullcount.ledger.attempts import heads_of
from fullcount.ledger.database import Ledger
from fullcount.partitions.timeline import Timeline
from fullcount.partitions.windows import readers_of
from fullcount.project.asset import Asset
from fullcount.project.inputs import Input
from fullcount.records import Head
from fullcount.site import Site

Key = Annotated[str, PlainSerializer(lambda key: key or None)]  # in JSON, an unpartitioned asset's is null


class Heads(dict[str, dict[str, Head]]):
    """Reads an asset's heads when they are first asked for."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def __missing__(self, asset: str) -> dict[str, Head]:
        return self.setdefault(asset, heads_of(self._ledger, asset))


class Reach:
    def __init__(self, site: Site, timeline: Timeline) -> None:
        self.site, self.timeline, self.heads = site, timeline, Heads(site.ledger)

    def upstream(self, partitions: Partitions) -> Partitions:
        """Return the partitions, with all that they read and that those read."""
        found = {name: set(keys) for name, keys in partitions.items()}
        for name, asset in reversed(self.site.project.assets.items()):
            if not (found.get(name) and asset.parents):
                continue
            pinner = Pinner(asset, self.timeline, self.heads)
            for item in _edges(asset):
                own = found[name] if self._varies(asset, item) else [min(found[name])]
                found.setdefault(item.asset, set()).update(
                    key for one in own for key in self._read(pinner, asset, item, one)
                )
        return found

    def readers(self, asset: Asset, inputs: Partitions) -> dict[str, list[tuple[str, Collection[str]]]]:
        """Return each partition of an asset that reads one of the inputs, with those that it reads by asset."""
        edges = [item for item in _edges(asset) if inputs.get(item.asset)]
        pinner = Pinner(asset, self.timeline, self.heads) if edges else None
        found: dict[str, list[tuple[str, Collection[str]]]] = {}
        for item in edges:
            assert pinner
            keys, varies = inputs[item.asset], self._varies(asset, item)
            shared = None
            for partition in self._near(asset, item, keys) if varies else self.timeline.keys(asset.name):
                if varies or shared is None:
                    shared = keys.intersection(self._read(pinner, asset, item, partition))
                if shared:
                    found.setdefault(partition, []).append((item.asset, shared))
        return found

    def _varies(self, asset: Asset, item: Input) -> bool:
        """Say whether the asset's partitions read different partitions of the input."""
        return bool(asset.cadence and item.follows_partition and self.site.project.assets[item.asset].cadence)

    def _read(self, pinner: Pinner, asset: Asset, item: Input, partition: str) -> list[str]:
        """A window that ends with the newest published partition is also after the ones that are due since."""
        keys = pinner.keys_read(item, partition)
        if self._varies(asset, item) or item.last:
            return keys
        last = keys[-1] if keys else ""
        return [*keys, *(key for key in self.timeline.keys(item.asset) if key > last)]

    def _near(self, asset: Asset, item: Input, keys: set[str]) -> list[str]:
        span = self.timeline.span(item.asset)
        assert span
        periods = [span.calendar.period_of(key) for key in keys if key]
        if not periods:
            return []
        near = readers_of(item, range(min(periods), max(periods) + 1))
        return self.timeline.keys(asset.name, span.calendar.start(near.start), span.calendar.start(near.stop))


def _edges(asset: Asset) -> list[Input]:
    """A branch looks at an asset as the input of that name does, or else partition by partition."""
    declared = {item.asset for item in asset.inputs}
    return [*asset.inputs, *(Input.model_validate(name) for name in asset.evidence if name not in declared)]
