"""The settings that say where a feed's rows come from."""

from datetime import timedelta
from typing import Any, Self

from pydantic import Field, NonNegativeInt, model_validator

from fullcount.project.base import Duration, Mistake, Reference, Section

_USUAL_RECHECK = 7
_OF_A_FETCHED_FEED = ("recheck", "open_period", "poll")


class Origin(Section):
    files: str = Field(
        default="", description="A path or a remote address, with wildcards, `{date:FORMAT}` and `${VARIABLE}`."
    )
    storage_options: dict[str, Any] = Field(
        default_factory=dict, repr=False, description="Options for fsspec, for remote files other than on S3."
    )
    database: str | None = Field(
        default=None, repr=False, description="A SQLAlchemy URL, which needs `table` or `query`."
    )
    table: str | None = Field(default=None, description="The table to read from `database`, like `sales.orders`.")
    query: str | None = Field(default=None, description="A query or a `.sql` file to read from `database`.")
    python: Reference | None = Field(default=None, description="A function that fetches one partition.")
    recheck: NonNegativeInt | None = Field(
        default=None,
        description="How many of the newest partitions are compared with the source again; if unset, 7 for a "
        "database and 0 for a function.",
    )
    open_period: bool = Field(
        default=False,
        description="Also fetch the period in progress, which is compared with history only once it has ended.",
    )
    poll: Duration = Field(
        default=timedelta(minutes=5),
        ge=timedelta(seconds=1),
        description="The time between the sensor's comparisons with a database or a function, and between its tries "
        "after an outage.",
    )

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
            raise Mistake(
                f"`{name}` is for a `database` or `python`. Files are always compared with what was loaded.", name
            )
        return self
