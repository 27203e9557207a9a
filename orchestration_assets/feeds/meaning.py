"""Can rows that were read under earlier settings be turned into what their file would give under today's?"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple
from zoneinfo import available_timezones

from fullcount.digests import digest_of
from fullcount.project.columns import NUMBER_TYPES, TIME_TYPES, Column, ColumnType, folded
from fullcount.project.feed import Feed
from fullcount.records import Part
from fullcount.sources.parts import DIGEST_ONLY

KEEP, ZONE = "keep", "timezone"
SHIFTS_TIMES = "shifted times"  # a part of the recipe, after `fullcount keep --shift-times`
_NOT_TEXT = tuple(kind for kind in ColumnType if kind is not ColumnType.TEXT)
# The settings that give a value its meaning, each with the types that it bears on. Others only find the rows.
_OF_THE_FEED = {
    ZONE: (ColumnType.TIMESTAMP,),
    "repeated_hour": (ColumnType.TIMESTAMP,),
    "date_order": TIME_TYPES,
    "decimal_mark": NUMBER_TYPES,
    "null_values": _NOT_TEXT,
    "trim": (ColumnType.TEXT,),
}
_BY_ARROW_TYPE = {
    "string": ColumnType.TEXT,
    "int64": ColumnType.INTEGER,
    "double": ColumnType.FLOAT,
    "decimal128": ColumnType.DECIMAL,
    "bool": ColumnType.BOOLEAN,
    "date32": ColumnType.DATE,
    "timestamp": ColumnType.TIMESTAMP,
}
# What the digest of ledger format 0001 was taken over.
_FIRST_DEFAULTS = {
    **dict.fromkeys(
        ["timezone", "separator", "header_line", "decimal_mark", "date_order", "repeated_hour", "total_row", "trailer"]
    ),
    **dict.fromkeys(["sheets", "members", "null_values", "footnotes"], ()),
    **dict.fromkeys(["units_row", "short_rows", "trim", "keep_last_row"], False),
    "encoding": "utf-8",
    "quote": '"',
}


class Doubt(NamedTuple):
    """A difference that only the file could settle. A person may say that the stored values stand."""

    setting: str
    why: str


def meaning_of(feed: Feed) -> dict[str, str]:
    """Return what a result records. A setting with several values has them on separate lines."""
    given = feed.model_dump(include=set(_OF_THE_FEED), exclude_defaults=True)
    given |= {f"format of {name}": column.format for name, column in feed.columns.items() if column.format}
    return {name: "\n".join(value) if isinstance(value, tuple) else str(value) for name, value in given.items()}


def stored_names(feed: Feed, part: Part) -> dict[str, str]:
    """Return the stored column that each declared one comes from. They match as a file's labels do."""
    assert part.table
    stored = {folded(name): name for name, _ in part.table.columns}
    found = {
        name: [stored[folded(label)] for label in (name, *column.aliases) if folded(label) in stored]
        for name, column in feed.columns.items()
    }
    return {name: labels[0] for name, labels in found.items() if labels}


def type_of(part: Part, name: str) -> ColumnType:
    assert part.table
    return _BY_ARROW_TYPE[re.split(r"[(\[]", dict(part.table.columns)[name])[0]]


def doubts_about(feed: Feed, part: Part) -> Iterator[Doubt]:
    names, now = stored_names(feed, part), meaning_of(feed)
    then = _meaning_then(feed, part)
    types = {name: type_of(part, old) for name, old in names.items()}
    assert part.table
    dropped = [old for old, _ in part.table.columns if old not in (*names.values(), feed.file_column)]
    ignored = set(map(folded, part.ignored_columns))
    for name, column in feed.columns.items():
        if ignored.intersection(map(folded, (name, *column.aliases))):
            yield Doubt(f"columns.{name}", f"{name} was in the files, but was not declared then, so it is not stored")
        elif name not in names and column.required and dropped:
            yield Doubt(f"columns.{name}", f"{name} is not stored. If it is {dropped[0]}, list that in `aliases`")
        elif name in names and _loses_spelling(types[name], column.type):
            yield Doubt(f"columns.{name}", f"{name} is stored as {types[name]}, which has lost how it was written")
        elif (
            name in names
            and not _covers(then.get(f"format of {names[name]}"), now.get(f"format of {name}"))
            and types[name] in TIME_TYPES
        ):
            yield Doubt(f"columns.{name}", f"{name} was read with another `format`")
    for setting, kinds in _OF_THE_FEED.items():
        old, new = then.get(setting), now.get(setting)
        if set(kinds) & set(types.values()) and not _agrees(setting, old, new):
            yield Doubt(
                setting, f"they were read with `{setting}: {old or 'none'}`, not `{new or 'none'}`".replace("\n", ", ")
            )


def _loses_spelling(old: ColumnType, new: ColumnType) -> bool:
    """Text can become anything, and a number another kind of number, if each value allows it."""
    return (
        old not in (new, ColumnType.TEXT)
        and not (old in NUMBER_TYPES and new in NUMBER_TYPES)
        and not (old in TIME_TYPES and new in TIME_TYPES)
    )


def _covers(old: str | None, new: str | None) -> bool:
    """Say whether each spelling that was allowed still is. Without a setting, only what left no doubt was read."""
    return old is None or set(old.split("\n")) <= set((new or "").split("\n"))


def _agrees(setting: str, old: str | None, new: str | None) -> bool:
    return old == new if setting == ZONE else _covers(old, new)


def zone_of(feed: Feed, part: Part) -> str:
    return _meaning_then(feed, part)[ZONE]


def is_as_read(feed: Feed, part: Part, columns: Sequence[tuple[str, str]]) -> bool:
    """Say whether a table with these columns loses nothing of a part as it was read."""
    assert part.table
    return _meaning_then(feed, part) == meaning_of(feed) and set(part.table.columns) == set(columns)


def _meaning_then(feed: Feed, part: Part) -> dict[str, str]:
    """Ledger format 0001 tells only whether the settings are today's, so look for the zone that would explain it."""
    if (digest := part.reading.get(DIGEST_ONLY)) is None:
        return part.reading
    settings = _FIRST_DEFAULTS | feed.model_dump(include=set(_FIRST_DEFAULTS), exclude_defaults=True)
    return meaning_of(feed) | {ZONE: _zone_behind(json.dumps(settings), digest) or feed.timezone or ""}


@cache
def _zone_behind(settings: str, digest: str) -> str | None:
    given = json.loads(settings)
    zones = chain([given[ZONE]], available_timezones())
    return next((zone for zone in zones if digest_of(given | {ZONE: zone}) == digest), None)


def has_type(part: Part, name: str, column: Column) -> bool:
    assert part.table
    has_scale = column.type is not ColumnType.DECIMAL or dict(part.table.columns)[name].endswith(f" {column.scale})")
    return type_of(part, name) is column.type and has_scale
