"""Phrases that many messages share."""

from collections.abc import Collection, Sequence
from datetime import timedelta


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], most: int = 5) -> str:
    """Join the first few items, and say how many more there are."""
    shown = ", ".join(items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def quoted(value: object, most: int = 60) -> str:
    """Show a value from a user's file: shortened, on one line, with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= most else f"{text[:most]}…")


def label(asset: str, partition: str) -> str:
    return f"{asset} {partition}".rstrip()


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
