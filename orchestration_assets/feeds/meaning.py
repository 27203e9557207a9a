"""Can rows that were read under earlier settings be turned into what their file would give under today's?"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple
from zoneinfo import available_timezones

from fullcount.digests import digest_of
from fullcount.project.columns import NUMBER_TYPES, TIME_TYPES, Column, ColumnType, folded
from fullcount.project.feed import Feed
from fullcount.project.reading import Reading
from fullcount.records import Part
from fullcount.sources.parts import DIGEST_ONLY

KEEP, ZONE = "keep", "timezone"
SHIFTS_TIMES = "shifted times"  # a part of the recipe, after `fullcount keep --shift-times`
PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_NOT_TEXT = tuple(kind for kind in ColumnType if kind is not ColumnType.TEXT)
# The types that a setting bears on. One that is not listed may change which rows are found, and so bears on all.
_BEARS_ON = {
    ZONE: (ColumnType.TIMESTAMP,),
    "repeated_hour": (ColumnType.TIMESTAMP,),
    "date_order": TIME_TYPES,
    "decimal_mark": NUMBER_TYPES,
    "null_values": _NOT_TEXT,
    "trim": (ColumnType.TEXT,),
    "encoding": (ColumnType.TEXT,),
    "separator": (),
    **dict.fromkeys(["count_at", "paged", "keep_odd_rows", "keep_last_row"], ()),  # they only decide what is held
}
# Without one of these, a file was read only if it left no doubt. The others can be applied to what is stored.
_MAY_BE_ADDED = {"repeated_hour", "date_order", "short_rows", "format", "last_year", "trim", "null_values"}
_OF_A_COLUMN = ("format", "last_year")
_RULES, _SOURCE = "rules", "source"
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
    given = feed.model_dump(mode="json", include=set(Reading.model_fields), exclude_defaults=True)
    given |= source_part(feed)
    for name, column in feed.columns.items():
        own = column.model_dump(mode="json", include={"aliases", *_OF_A_COLUMN}, exclude_defaults=True)
        own |= {_RULES: _rules_of(feed, column)} if feed.bad_rows else {}
        given |= {f"{setting} of {name}": value for setting, value in own.items()}
    return {name: "\n".join(map(str, v)) if isinstance(v, list) else str(v) for name, v in given.items()}


def source_part(feed: Feed) -> dict[str, str]:
    """The address is no part of it, so that a new password or host loads nothing again."""
    return {_SOURCE: digest_of([feed.table, feed.query, feed.date_column])[:16]} if feed.database else {}


def has_other_source(feed: Feed, part: Part) -> bool:
    return part.reading.get(_SOURCE) != source_part(feed).get(_SOURCE)


def can_follow(feed: Feed, part: Part) -> bool:
    """Say whether fetched rows, as they are stored, are all that their source would give under today's settings."""
    names = stored_names(feed, part)
    is_stored = all(name in names and has_type(part, names[name], column) for name, column in feed.columns.items())
    has_no_doubt = not (any(doubts_about(feed, part)) or (part.quarantined and judged_otherwise(feed, part)))
    return is_stored and has_no_doubt and not has_other_source(feed, part)


def _rules_of(feed: Feed, column: Column) -> str:
    """Identify all that decides whether a value is set aside."""
    own = column.model_dump(exclude={"aliases", "description"}, exclude_defaults=True)
    return digest_of([own, feed.model_dump(include={"null_values", "decimal_mark", "date_order", "trim"})])[:8]


def judged_otherwise(feed: Feed, part: Part) -> set[str]:
    """Return the stored columns whose values might pass today, though they failed then."""
    assert part.table
    names, then = {old: name for name, old in stored_names(feed, part).items()}, _meaning_then(feed, part)
    rules = {old: _rules_of(feed, feed.columns[name]) for old, name in names.items()}
    return {old for old, _ in part.table.columns if then.get(f"{_RULES} of {old}") not in (None, rules.get(old, ""))}


def stored_names(feed: Feed, part: Part) -> dict[str, str]:
    """Return the stored column that each declared one comes from."""
    return {name: olds[0] for name, olds in _candidates(feed, part).items() if olds}


def _candidates(feed: Feed, part: Part) -> dict[str, list[str]]:
    """A declared column matches a stored one if some label of a file would match both."""
    assert part.table
    stored = {
        folded(label): old
        for old, _ in part.table.columns
        for label in (old, *part.reading.get(f"aliases of {old}", "").splitlines())
    }
    own = {old for old, _ in part.table.columns}  # two labels that fold alike are told apart by their spelling
    return {
        name: list(dict.fromkeys(filter(None, (x if x in own else stored.get(folded(x)) for x in (name, *c.aliases)))))
        for name, c in feed.columns.items()
    }


def type_of(part: Part, name: str) -> ColumnType:
    assert part.table
    return _BY_ARROW_TYPE[re.split(r"[(\[]", dict(part.table.columns)[name])[0]]


def doubts_about(feed: Feed, part: Part) -> Iterator[Doubt]:
    then, now = _meaning_then(feed, part), meaning_of(feed)
    for name in feed.columns:
        if why := _doubt_about_a_column(feed, part, name, then, now):
            yield Doubt(f"columns.{name}", why)
    types = {type_of(part, old) for old in stored_names(feed, part).values()}
    for setting in Reading.model_fields:
        old, new = then.get(setting), now.get(setting)
        if types.intersection(_BEARS_ON.get(setting, ColumnType)) and not _agrees(setting, old, new, types):
            how = f"with `{setting}: {old}`{f', not `{new}`' if new else ''}" if old else f"without `{setting}: {new}`"
            yield Doubt(setting, f"they were read {how}".replace("\n", ", "))


def _doubt_about_a_column(feed: Feed, part: Part, name: str, then: dict[str, str], now: dict[str, str]) -> str | None:
    assert part.table
    column, candidates = feed.columns[name], _candidates(feed, part)
    claims = Counter(old for olds in candidates.values() for old in olds)
    if {folded(label) for label in part.ignored_columns}.intersection(map(folded, (name, *column.aliases))):
        return f"{name} was in the files, but was not declared then, so it is not stored"
    if not candidates[name]:
        dropped = [old for old, _ in part.table.columns if old not in (*claims, feed.file_column)]
        is_missed = column.required and dropped
        return f"{name} is not stored. If it is {dropped[0]}, list that in `aliases`" if is_missed else None
    old, *others = candidates[name]
    if others or claims[old] > 1:
        return f"the labels of {name} were divided otherwise among the columns then"
    if _loses_spelling(kind := type_of(part, old), column.type):
        return f"{name} is stored as {kind}, which has lost how it was written"
    for setting in _OF_A_COLUMN if kind in TIME_TYPES else ():
        if not _agrees(setting, then.get(f"{setting} of {old}"), now.get(f"{setting} of {name}"), {kind}):
            return f"{name} was read with another `{setting}`"
    return None


def _loses_spelling(old: ColumnType, new: ColumnType) -> bool:
    """Text can become anything, and a number another kind of number, if each value allows it."""
    return (
        old not in (new, ColumnType.TEXT)
        and not (old in NUMBER_TYPES and new in NUMBER_TYPES)
        and not (old in TIME_TYPES and new in TIME_TYPES)
    )


def _agrees(setting: str, old: str | None, new: str | None, types: set[ColumnType]) -> bool:
    if old == new:
        return True
    if setting == "decimal_mark" and not old:  # 1.234 may have been presumed a fraction
        return new == "." or types.isdisjoint({ColumnType.FLOAT, ColumnType.DECIMAL})
    before, after = set((old or "").splitlines()), set((new or "").splitlines())
    if setting == "null_values" and not all(map(_is_known_when_stored, after - before)):
        return False
    return setting in _MAY_BE_ADDED and before <= after


def _is_known_when_stored(null: str) -> bool:
    """A word was never stored as a value, and -999 is plain to see. But 000 is stored as 0, and 1.1.1900 as a date."""
    return bool(PLAIN_NUMBER.fullmatch(null)) or not any(map(str.isdigit, null))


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
