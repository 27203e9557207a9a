"""Find what is still served though no task will ever replace it."""

from collections.abc import Iterable

from fullcount.ledger.attempts import attempts_by_id
from fullcount.partitions.lineage import computed_from
from fullcount.partitions.timeline import Timeline
from fullcount.periods import UNPARTITIONED
from fullcount.project.asset import Asset
from fullcount.records import Head, Status
from fullcount.site import Site
from fullcount.wording import label


def strays_among(heads: dict[str, Head], timeline: Timeline, asset: Asset) -> dict[str, Head]:
    """Return the heads that the project file no longer has a partition for. Readers would count them with the rest."""
    if not (outside := _outside(heads, timeline, asset)):
        return {}
    # Another run may have published a file that came after this timeline's look at the inbox.
    return _outside(outside, Timeline(timeline.site), asset)


def _outside(heads: dict[str, Head], timeline: Timeline, asset: Asset) -> dict[str, Head]:
    span = timeline.span(asset.name)
    keys = heads.keys() - (span.keys if span else [UNPARTITIONED])
    return {key: heads[key] for key in keys if heads[key].status != Status.ABSENT}


def lost_inputs(
    site: Site, asset: Asset, heads: Iterable[Head], input_heads: dict[str, dict[str, Head]]
) -> dict[str, str]:
    """Return a note for each partition whose served version was built from something that is served no more."""
    served = [head.served_id for head in heads if head.served_id]
    if not served:
        return {}
    read = (input_heads[item.asset] for item in asset.inputs if not item.champion)  # the registry serves a champion
    gone = {(head.asset, head.partition) for found in read for head in found.values() if not head.served_id}
    return {
        attempt.partition: f"Withdrawn, because it was built from {label(pin.asset, pin.partition)}, which is absent."
        for attempt in attempts_by_id(site.ledger, served if gone else ()).values()
        for pin in computed_from(attempt)
        if (pin.asset, pin.partition) in gone
    }
