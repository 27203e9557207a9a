"""Ask for partitions to be scored again, by the versions that are served now."""

from collections.abc import Collection, Iterator
from dataclasses import asdict

from fullcount.errors import FullcountError, UsageError
from fullcount.ledger.attempts import newest_attempt_id
from fullcount.ledger.decisions import Decision, decide
from fullcount.project.asset import Asset
from fullcount.releases.champions import RESCORE, Champions
from fullcount.site import Site


def rescore(site: Site, asset: Asset, keys: Collection[str], reason: str) -> list[str]:
    """Return the partitions among `keys` that another version has scored. The next run builds them again."""
    champions, items = Champions(site, asset), [item for item in asset.inputs if item.champion]
    if not (items and asset.cadence):
        why = "has no partitions, so it follows the alias by itself" if items else "has no input like MODEL@champion"
        raise UsageError(f"{asset.name} {why}.")
    after, versions, partitions = newest_attempt_id(site.ledger), {}, set()
    for item in items:
        if isinstance(now := champions.now(item), str):
            raise FullcountError(f"{asset.name} cannot be scored now. {now}")
        versions[item.name] = asdict(now)
        kept = {key: champions.kept(item, key) for key in keys}
        partitions |= {
            key for key, old in kept.items() if old and (old.version, old.digest) != (now.version, now.digest)
        }
    if partitions:
        details = {"after": after, "versions": versions, "partitions": sorted(partitions)}
        decide(site.ledger, Decision(RESCORE, asset.name, reason=reason, details=details))
    return sorted(partitions)


def scored_by(site: Site, release: str, digests: Collection[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each asset that serves partitions which one of these models has scored, with those partitions."""
    for asset in site.project.assets.values():
        items = [item for item in asset.inputs if item.champion and item.asset == release]
        if items and asset.cadence and asset.input_setting:
            champions = Champions(site, asset)
            kept = ((key, champions.kept(item, key)) for item in items for key in champions.served)
            if keys := sorted({key for key, champion in kept if champion and champion.digest in digests}):
                yield asset.name, keys
