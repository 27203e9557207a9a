"""Phrases that the commands of review share."""

from collections.abc import Collection
from datetime import timedelta

from fullcount.wording import counted, label


def span_of_time(length: timedelta) -> str:
    """Spell a length of time as the project file does, in the largest unit that divides it."""
    seconds = length.total_seconds()
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next(
        (f"{seconds / size:g}{unit}" for unit, size in units if seconds and not seconds % size), f"{seconds:g}s"
    )


def some_partitions(asset: str, keys: Collection[str]) -> str:
    if len(keys) <= 2:
        return label(asset, " and ".join(sorted(keys)))
    return f"{asset} ({counted(len(keys), 'partition')}, {min(keys)} to {max(keys)})"
