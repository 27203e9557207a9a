"""Which partitions read which, whether or not they have been built."""

from collections.abc import Collection
from typing import Annotated

from pydantic import PlainSerializer

from fullcount.decisions.retraction import Partitions
from fullcount.ledger.attempts import Heads
from fullcount.partitions.reads import Reads
from fullcount.partitions.timeline import Timeline
from fullcount.partitions.windows import NEVER, readers_of
from fullcount.project.asset import Asset
from fullcount.project.inputs import Input
from fullcount.site import Site

Key = Annotated[str, PlainSerializer(lambda key: key or None)]  # in JSON, an unpartitioned asset's is null


class Reach:
    def __init__(self, site: Site, timeline: Timeline) -> None:
        self.site, self.timeline, self.heads = site, timeline, Heads(site.ledger)

    def upstream(self, partitions: Partitions) -> Partitions:
        """Return the partitions, with all that they read and that those read."""
        found = {name: set(keys) for name, keys in partitions.items()}
        for name, asset in reversed(self.site.project.assets.items()):
            if not (found.get(name) and asset.parents):
                continue
            reads = Reads(asset, self.timeline, self.heads)
            for item in _edges(asset):
                own = found[name] if reads.varies(item) else [min(found[name])]
                found.setdefault(item.asset, set()).update(key for one in own for key in self._read(reads, item, one))
        return found

    def readers(self, asset: Asset, inputs: Partitions) -> dict[str, list[tuple[str, Collection[str]]]]:
        """Return each partition of an asset that reads one of the inputs, with those that it reads by asset."""
        edges = [item for item in _edges(asset) if inputs.get(item.asset)]
        reads = Reads(asset, self.timeline, self.heads) if edges else None
        found: dict[str, list[tuple[str, Collection[str]]]] = {}
        for item in edges:
            assert reads
            keys, varies = inputs[item.asset], reads.varies(item)
            shared = None
            for partition in self._near(asset, item, keys) if varies else self.timeline.keys(asset.name):
                if varies or shared is None:
                    shared = keys.intersection(self._read(reads, item, partition))
                if shared:
                    found.setdefault(partition, []).append((item.asset, shared))
        return found

    def _read(self, reads: Reads, item: Input, partition: str) -> list[str]:
        """A window that ends with the newest published partition is also after the ones that are due since."""
        keys = reads.keys(item, partition)
        if reads.varies(item) or item.last:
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
        return self.timeline.keys(
            asset.name, span.calendar.start(near.start), None if near.stop == NEVER else span.calendar.start(near.stop)
        )


def _edges(asset: Asset) -> list[Input]:
    """A branch looks at an asset as the input of that name does, or else partition by partition."""
    declared = {item.asset for item in asset.inputs}
    return [
        *asset.other_inputs,
        *asset.check_inputs,
        *(Input.model_validate(name) for name in asset.evidence if name not in declared),
    ]
