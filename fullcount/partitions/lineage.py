"""What was computed from one partition, by the pins on record."""

import os

from sqlalchemy import or_

from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_where
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Head, Pin, Status
from fullcount.site import Site


class Descendants:
    """Follows every version, served or not: a report may still show a model that has since been replaced.

    It does not go through MODEL@ALIAS: the alias stays, and its scores are a record of what was served.
    Ask it about each asset after that asset's inputs.
    """

    def __init__(self, site: Site, asset: str, partition: str) -> None:
        self._site, self._origin = site, (asset, partition)
        self._keys = {asset: {partition}}
        self._artifacts: set[tuple[str, str]] = set()  # with the asset that they are pinned under

    def served_by(self, asset: Asset, heads: dict[str, Head]) -> list[str]:
        """Return the asset's partitions whose served version is a descendant."""
        found = []
        for attempt in self._candidates(asset):  # oldest first, so that a chain of its own partitions is followed
            if not any(map(self._is_one, computed_from(attempt))):
                continue
            found.append(attempt)
            assert attempt.result.artifact
            self._keys.setdefault(asset.name, set()).add(attempt.partition)
            self._artifacts.add((asset.name, attempt.result.artifact.name))
        served = {head.served_id for head in heads.values()}
        return [attempt.partition for attempt in found if attempt.id in served]

    def _candidates(self, asset: Asset) -> list[Attempt]:
        """Decoding is the cost, so the database first sifts out the records that name no such key."""
        columns, keys = tables.attempts.c, (self._keys[name] for name in asset.parents if name in self._keys)
        starts = {os.path.commonprefix(list(some)) for some in keys} | ({""} if asset.reads_itself else set())  # noqa: RUF071
        if not starts:
            return []
        names_one = or_(*(columns.record.contains(f'"{start}') for start in starts))
        ledger = self._site.ledger
        return attempts_where(ledger, columns.asset == asset.name, columns.status == Status.PUBLISHED, names_one)

    def _is_one(self, pin: Pin) -> bool:
        return (pin.asset, pin.partition) == self._origin or (pin.asset, pin.artifact) in self._artifacts


def computed_from(attempt: Attempt) -> list[Pin]:
    """Leave out the inputs that were only checked, as a model's evaluation data is before it trains."""
    return [pin for pinned in attempt.inputs if f"input {pinned.name}" in attempt.key_parts for pin in pinned.pins]
