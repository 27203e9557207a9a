"""The files that a partition has in its inbox now."""

from fullcount.pinning import Unready
from fullcount.project.graph import Kind
from fullcount.site import Site
from fullcount.timeline import Timeline
from orchestration_assets.building.sources import SourcePinner


def delivered_digests(site: Site, timeline: Timeline, asset: str, partition: str) -> list[str]:
    """Return the digests that a run would pin. Only a feed has any."""
    if site.project.assets[asset].kind is not Kind.FEED:
        return []
    sources = SourcePinner(site, asset, settle=0).pin(timeline.deliveries(asset).files.get(partition, []))
    return [] if isinstance(sources, Unready) else [source.digest for source in sources]
