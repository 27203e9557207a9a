"""Phrases that many messages share."""

from collections.abc import Sequence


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
