"""The days on which an asset may be quiet: dates, and the public holidays of countries or their regions."""

import re
from collections.abc import Container, Sequence
from datetime import date
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator

from fullcount.errors import UsageError, suggestion
from fullcount.periods import Interval, interval_of
from fullcount.project.base import one_or_many


def _entry(text: str) -> str:
    if not _is_place(text):
        try:
            interval_of(text, ZoneInfo("UTC"))
        except UsageError:
            raise ValueError(f"`{text}` is neither a date like 2025-12-25, nor a country like US or GB-SCT.") from None
        return text
    try:
        _public_holidays(text.upper())
    except NotImplementedError:
        import holidays

        known = [
            f"{country}{region}"
            for country, regions in holidays.list_supported_countries(include_aliases=False).items()
            for region in ["", *(f"-{region}" for region in regions)]
        ]
        raise ValueError(
            f"No public holidays are known for `{text}`. Write a country's ISO code, with or without a region's, "
            f"like US or GB-SCT. {suggestion(text.upper(), known)}"
        ) from None
    return text.upper()


Holidays = Annotated[tuple[Annotated[str, AfterValidator(_entry)], ...], BeforeValidator(one_or_many)]


class HolidayList:
    def __init__(self, entries: Sequence[str], zone: ZoneInfo) -> None:
        self._zone = zone
        self._listed = [interval_of(entry, zone) for entry in entries if not _is_place(entry)]
        self._places = [entry for entry in entries if _is_place(entry)]

    def has_listed(self, interval: Interval) -> bool:
        return any(listed.start < interval.end and interval.start < listed.end for listed in self._listed)

    def has_public(self, day: date) -> bool:
        return any(day in _public_holidays(place) for place in self._places)


def _is_place(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z][\w -]*", text))


@cache
def _public_holidays(place: str) -> Container[date]:
    import holidays

    country, _, region = place.partition("-")
    return holidays.country_holidays(country, subdiv=region or None)
