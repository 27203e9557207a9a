"""A feed: files that arrive on a schedule."""

from collections.abc import Iterator
from datetime import UTC
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import model_validator

from fullcount.periods import Cadence, interval_of
from fullcount.project.asset import Asset, Declaration, Kind
from fullcount.project.base import Key, Location, Mistake, Share
from fullcount.project.file_pattern import FilePattern
from fullcount.project.history import Compared
from fullcount.project.reading import Reading

FEED = Kind("feed", is_table=True, is_delivered=True)


class Feed(Declaration, Compared, Reading):
    files: str
    every: Cadence | None = None
    start: Key | None = None
    end: Key | None = None
    bad_rows: Share = 0

    def assets(self, name: str, at: Location) -> Iterator[Asset]:
        yield Asset(name, FEED, self, at, cadence=self.every, columns=self.columns)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        try:
            FilePattern(self.files).require_cadence(self.every)
        except ValueError as error:
            raise Mistake(str(error), "files") from None
        for setting in ("start", "end", "date_column"):
            if getattr(self, setting) and not self.every:
                raise Mistake(f"`{setting}` needs `every`: an unpartitioned table has no dates.", setting)
        zone = ZoneInfo(str(UTC))
        if self.start and self.end and interval_of(self.end, zone).end <= interval_of(self.start, zone).start:
            raise Mistake("`end` is before `start`.", "end")
        if self.pandera_model:
            return self
        if not self.columns:
            raise Mistake("A feed needs `columns` or `schema`. `fullcount init` writes them from your files.")
        self.require_columns("key", self.key)
        self.require_columns("segments", self.segments)
        return self
