"""The files that a pattern takes from a folder, by partition."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from fullcount.errors import UsageError
from fullcount.periods import UNPARTITIONED, Calendar
from fullcount.project.file_pattern import FilePattern
from fullcount.sources.inference.cadence import rhythm_of


@dataclass(frozen=True)
class Delivery:
    calendar: Calendar | None
    partitions: dict[str, list[str]]  # in order of time
    times: dict[str, datetime] = field(default_factory=dict)  # by path

    @property
    def paths(self) -> list[str]:
        return [path for paths in self.partitions.values() for path in paths]

    def day_of(self, path: str) -> date | None:
        return self.times[path].date() if self.times else None


def delivery_of(files: str, paths: Sequence[str]) -> Delivery:
    try:
        pattern = FilePattern(files)
        matches = {path: match for path in paths if (match := pattern.match(path))}
        if not matches:
            raise ValueError("No file matches it. Write it from inside the folder, like 'sales_{date:%Y-%m-%d}.csv'.")
        if garbled := [path for path in matches if re.search("[\ud800-\udfff]", path)]:
            raise UsageError(f"The name {garbled[0]} is not UTF-8, so it cannot be recorded. Rename such files.")
        if not pattern.directives:
            pattern.require_cadence(None)
            return Delivery(None, {UNPARTITIONED: list(matches)})
        times = {path: time for path, match in matches.items() if "Y" in pattern.directives and (time := _time(match))}
        if not times:
            raise ValueError("It reads no real date in any name. Write the date like {date:%Y-%m-%d}.")
        calendar = rhythm_of(set(times.values()), pattern.directives).calendar
    except ValueError as error:
        raise UsageError(f"The pattern {files} cannot be used. {error}") from None
    partitions: dict[str, list[str]] = {}
    for path in sorted(times, key=times.__getitem__):
        partitions.setdefault(calendar.key(calendar.period_at(times[path])), []).append(path)
    return Delivery(calendar, partitions, times)


def _time(match: re.Match[str]) -> datetime | None:
    try:
        return FilePattern.time_of(match, ZoneInfo(str(UTC)))
    except (ValueError, KeyError):
        return None
