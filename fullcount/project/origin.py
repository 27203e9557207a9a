"""The settings that say where a feed's rows come from."""

from datetime import timedelta
from typing import Any, Self

from pydantic import Field, NonNegativeInt, model_validator

from fullcount.project.base import Duration, Mistake, Reference, Section

_USUAL_RECHECK = 7
_OF_A_FETCHED_FEED = ("recheck", "open_period", "poll")


class Origin(Section):
    files: str = ""
    storage_options: dict[str, Any] = Field(default_factory=dict, repr=False)  # of fsspec
    database: str | None = Field(default=None, repr=False)  # a SQLAlchemy URL
    table: str | None = None
    query: str | None = None
    python: Reference | None = None
    recheck: NonNegativeInt | None = None  # so many of the newest partitions are compared with the source again
    open_period: bool = False  # whether the period that has not ended yet is read too
    poll: Duration = Field(default=timedelta(minutes=5), ge=timedelta(seconds=1))  # between a sensor's comparisons

    @property
    def is_fetched(self) -> bool:
        return not self.files

    @property
    def rechecked(self) -> int:
        """A database can say cheaply whether it has changed. A function must fetch it all again."""
        return (_USUAL_RECHECK if self.database else 0) if self.recheck is None else self.recheck

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        given = [name for name in ("files", "database", "python") if getattr(self, name)]
        if len(given) != 1:
            raise Mistake("A feed needs exactly one of `files`, `database` and `python`.", *given[1:2])
        parts = [name for name in ("table", "query") if getattr(self, name)]
        if self.database and len(parts) != 1:
            raise Mistake("A `database` needs either a `table` or a `query`.", "database")
        if parts and not self.database:
            raise Mistake(f"`{parts[0]}` needs a `database`.", parts[0])
        for name in self.model_fields_set.intersection(_OF_A_FETCHED_FEED) if self.files else ():
            raise Mistake(f"`{name}` is for a `database` or `python`. A file is compared whenever it is there.", name)
        return self
