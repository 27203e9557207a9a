"""The day in a date as people write it, under each order of day, month and year that it allows."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache

from fullcount.project.month_names import month_named
from fullcount.project.reading import DateOrder

ANY_ORDER = ""
USUAL_LAST_YEAR = 2068  # as POSIX has it
_EPOCH = date(1970, 1, 1).toordinal()
_WEEKDAY = re.compile(r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? +")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.]|\. |年)(\d\d?)(?:[-/.]|\. |月)(\d\d?)[.日]?", re.ASCII)
_COMPACT = re.compile(r"(19\d\d|2[01]\d\d|9999)(\d\d)(\d\d)", re.ASCII)
_NUMBERED = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?", re.ASCII)
_DAY, _MONTH, _GAP = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|er)?", r"(?P<month>[^\W\d_]{3,12})", r"(?: de |[-/., ]{1,3})"
_NAMED = [
    re.compile(pattern)
    for pattern in (
        rf"{_DAY}(?:{_GAP})?{_MONTH}(?:{_GAP})?(?P<year>\d{{4}}|\d\d)",
        rf"{_MONTH}{_GAP}{_DAY}{_GAP}(?P<year>\d{{4}}|\d\d)",
        rf"(?P<year>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}",
    )
]


@lru_cache(maxsize=65_536)
def days_meant(text: str, may_be_year_first: bool, last_year: int = USUAL_LAST_YEAR) -> dict[str, int]:
    """Return the days since 1970 that the text may mean, by DateOrder, or under ANY_ORDER if it spells that out."""
    readings: dict[str, tuple[str, ...]] = {}
    text = _WEEKDAY.sub("", text.lower())
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        readings[ANY_ORDER] = match.groups()
    elif match := _NUMBERED.fullmatch(text):
        first, sign, second, third = match.groups()
        readings = {DateOrder.DAY_FIRST: (third, second, first), DateOrder.MONTH_FIRST: (third, first, second)}
        if len(first) == len(third) and (sign == "-" or may_be_year_first):
            readings[DateOrder.YEAR_FIRST] = (first, second, third)
    elif match := next(filter(None, (pattern.fullmatch(text) for pattern in _NAMED)), None):
        readings[ANY_ORDER] = (match["year"], str(month_named(match["month"]) or 0), match["day"])
    days = {}
    for order, (year, month, day) in readings.items():
        whole_year = int(year) if len(year) == 4 else year_meant(int(year), last_year)
        with suppress(ValueError):
            days[order] = date(whole_year, int(month), int(day)).toordinal() - _EPOCH
    return days


def year_meant(year: int, last_year: int) -> int:
    """Return the latest year, up to `last_year`, that ends in the same two digits."""
    return last_year - (last_year - year) % 100
