"""Every way in which a path can be read as stating a time."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from fullcount.project.file_pattern import WORD, FilePattern, escaped
from fullcount.project.month_names import month_named

# In order of preference, where two explain the names equally well.
ORDERS = (
    *("Ymd", "dmY", "mdY", "YBd", "dBY", "BdY", "YdB", "Yj"),
    *("Ym", "mY", "YB", "BY", "YV", "VY"),
    *("dBy", "ymd", "dmy", "mdy", "By", "ym"),
)
_FIELDS = {
    "Y": r"(?:19|20)\d\d",
    "y": r"\d\d",
    "j": r"\d{3}",
    "B": rf"(?:(?<![^\W\d_])|(?<=[a-z])(?=[A-Z])){WORD}",
    **dict.fromkeys("mdV", r"\d\d?"),
}
_ORDINAL = "st|nd|rd|th"
_WEEK = re.compile(r"(?<![a-z])(w|wk|week|kw|woche|s|se|sem|semaine|semana|settimana|v|vecka|uge|uke)[-_ =]?$", re.I)
_HOUR = re.compile(
    r"([-_. Tth日]{0,2}|/[^\d/]*)(?:(?:[01]\d|2[0-3])(?=(?:\d\d){0,2}(?:\d{3}){0,2}(?!\d))|(?<!\d)\d(?!\d))"
)
_UNIX_TIME = re.compile(r"(?<![^\W_])1[3-8]\d{8}(?=(?:\d{3})?(?![^\W_]))")
_ZONE = ZoneInfo(str(UTC))


class Stated(NamedTuple):
    order: str  # one of ORDERS, with H after it if the hour is stated too
    spelling: str  # in strftime's notation
    before: str
    after: str
    time: datetime


def times_stated(path: str) -> Iterator[Stated]:
    for seconds in _UNIX_TIME.finditer(path):
        for order in ("Ymd", "YmdH"):
            yield from _read(order, "%s", path, *seconds.span())
    has_whole_date = False
    for order in ORDERS:
        if has_whole_date and "y" in order:
            return  # what else looks like a date is a piece of that one, or a time
        for match in _finder(order).finditer(path):
            start, end = match.span(1)
            values, gaps = match.groups()[1::2], match.groups()[2::2]
            if not _is_written_so(order, values, gaps, path[:start]):
                continue
            spelling = "".join(f"%{field}{_literal(gap)}" for field, gap in zip(order, (*gaps, ""), strict=True))
            spelling = spelling.replace("%Y", "%G") if "V" in order else spelling
            hour = _HOUR.match(path, end) if "d" in order or "j" in order else None
            if path[end : end + 1].isdigit() and not (hour and "Y" in order and len(order) == 3):
                continue
            if len(order) == 2 and "B" not in order and re.match("[a-z]", path[end:], re.IGNORECASE) and any(gaps):
                continue  # a count of something, as in 2019_5yr
            for stated in _read(order, spelling, path, start, end):
                has_whole_date |= len(order) == 3 and "Y" in order
                yield stated
            if hour:
                yield from _read(f"{order}H", f"{spelling}{_literal(hour[1])}%H", path, start, hour.end())


def _read(order: str, spelling: str, path: str, start: int, end: int) -> Iterator[Stated]:
    """The pattern itself reads the time, so that a run will see the same one."""
    if match := _pattern(spelling).match(path[start:end]):
        try:
            yield Stated(order, spelling, path[:start], path[end:], FilePattern.time_of(match, _ZONE))
        except ValueError:
            return


def _is_written_so(order: str, values: tuple[str, ...], gaps: tuple[str, ...], before: str) -> bool:
    """Tell a date from numbers that merely stand near each other."""
    if "B" in order:
        return month_named(values[order.index("B")]) is not None and ("y" not in order or max(map(len, gaps)) < 2)
    is_week = bool(_WEEK.search(gaps[0] if order[0] == "Y" else before))
    if "V" in order:
        return is_week or (order == "YV" and len(values[1]) == 2 and gaps[0] in ("", "-", "_"))
    if len(order) == 2 and (is_week or re.search(r"(?i)(?<![a-z])[qth]$", gaps[0] if order[0] == "Y" else before)):
        return False  # a week, a quarter or a half year
    if len(set(gaps)) == 1 and gaps[0] in ("", "-", "_", ".", " ", "/"):
        return order != "ym" or not gaps[0]
    is_labelled = all(gap.strip("-_ ").lower() in ("年", "月", "년", "월", "m", "d") for gap in gaps)
    is_nested = "/" in gaps[0] and not re.search(r"(?i)(part|chunk|page|batch|file|\bv)[-_ ]?$", gaps[-1])
    return order[0] == "Y" and (is_labelled or is_nested)


def _literal(gap: str) -> str:
    return re.sub(rf"(?i)^({_ORDINAL})(?![a-z])", "??", escaped(gap)).replace("%", "?")


@cache
def _finder(order: str) -> re.Pattern[str]:
    gap = rf"((?i:{_ORDINAL})?[-_., ]{{0,2}}(?:(?:de|of)[-_ ])?|/\D*?)" if "B" in order else r"(\D{0,9}?|/\D*?)"
    fields = gap.join(f"({_FIELDS[field]})" for field in order)
    return re.compile(rf"(?=({'' if order[0] == 'B' else '(?<![0-9])'}{fields}))")


@cache
def _pattern(spelling: str) -> FilePattern:
    return FilePattern(f"{{date:{spelling}}}")
