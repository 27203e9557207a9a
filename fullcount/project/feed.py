"""A feed: rows that come from outside on a schedule."""

from collections.abc import Iterator
from datetime import UTC
from enum import StrEnum
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from fullcount.periods import Cadence, interval_of
from fullcount.project.asset import Asset, Declaration, Kind
from fullcount.project.base import Key, Location, Mistake, Name, Share
from fullcount.project.checks import Checked
from fullcount.project.columns import TIME_TYPES, Column, ColumnType
from fullcount.project.delivery import UNSUITED, Delivery, Meaning, current_state
from fullcount.project.file_pattern import FilePattern
from fullcount.project.history import Compared, HistoryChecks
from fullcount.project.origin import Origin
from fullcount.project.reading import Reading

FEED = Kind("feed", is_table=True, is_delivered=True)
_OF_VALUES = {"timezone", "decimal_mark", "date_order", "repeated_hour", "null_values", "trim"}


class NewFiles(StrEnum):
    """What a file with a new name does to the parts that have left the inbox."""

    ADD = "add"
    REPLACE = "replace"


class Feed(Declaration, Compared, Checked, Reading, Origin):
    """A table whose rows come from outside. It needs one of `files`, `database` and `python`."""

    every: Cadence | None = Field(
        default=None, description="The period of each partition; if unset, the table has no partitions."
    )
    start: Key | None = Field(
        default=None,
        description="The first partition, on whose weekday weeks begin; if unset, that of the oldest file.",
    )
    end: Key | None = Field(default=None, description="The last partition, for an archive that gets no more.")
    delivery: Delivery = Field(
        default_factory=Delivery,
        description="What each file holds: its own period's rows, a snapshot, changes, or overlapping rows.",
    )
    bad_rows: Share = Field(
        default=0, description="The share of a partition's rows that may be quarantined before it is held."
    )
    new_files: NewFiles | None = Field(
        default=None,
        description="Whether a new file name adds to a partition's archived files or replaces them; if unset, it "
        "adds, but a feed without partitions is held until you choose.",
    )
    file_column: Name | None = Field(
        default=None, description="The name of a text column to add, with the name of each row's file."
    )

    def assets(self, name: str, at: Location) -> Iterator[Asset]:
        yield Asset(name, FEED, self, at, cadence=self.every, columns=self.stored_columns, checks=self.checks)
        if self.delivery.kind is not Meaning.EVENTS and self.delivery.current:
            yield current_state(name, at, self.delivery, self.key, owner=self.owner, group=self.group)

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        """Fill in the defaults that follow from `delivery`."""
        if not (
            isinstance(value, dict) and isinstance(delivery := Delivery.from_shorthand(value.get("delivery")), dict)
        ):
            return value
        kind, history, value = (
            str(delivery.get("kind")),
            HistoryChecks.from_shorthand(value.get("history", {})),
            {**value},
        )
        if isinstance(history, dict):
            value["history"] = dict.fromkeys(UNSUITED.get(kind, ()), False) | history
        if kind == Meaning.ROLLING and "date_column" in value:  # its dates do not lie inside the partition
            value["delivery"] = {"date_column": value.pop("date_column"), **delivery}
        return ({"min_rows": 0} if kind == Meaning.CHANGES else {}) | value

    @property
    def stored_columns(self) -> dict[str, Column]:
        return self.columns | ({self.file_column: Column(type=ColumnType.TEXT)} if self.file_column else {})

    @property
    def has_default_deadline(self) -> bool:
        return bool(self.every) and not self.end and "fresh_by" not in self.model_fields_set

    @property
    def replaces(self) -> bool:
        """Say whether each delivery is the whole of its partition."""
        return self.is_fetched or self.new_files is NewFiles.REPLACE

    def require_columns(self, setting: str, names: tuple[str, ...]) -> None:
        super().require_columns(setting, tuple(name for name in names if name != self.file_column))

    @model_validator(mode="after")
    def _can_be_fetched(self) -> Self:
        if not self.is_fetched:
            return self
        of_files = {*Reading.model_fields, "new_files", "file_column"} - _OF_VALUES
        for name in sorted(self.model_fields_set & of_files):
            raise Mistake(f"`{name}` is only for a feed of `files`.", name)
        if self.every and not self.start:
            raise Mistake("Say with `start` which period is the first to be read, like 2025-01-01.", "every")
        if self.every and self.database and not self.date_column:
            raise Mistake("Name the `date_column` by which the rows are divided into periods.", "every")
        if self.open_period and not self.every:
            raise Mistake("`open_period` needs `every`: an unpartitioned table has no periods.", "open_period")
        return self

    @model_validator(mode="after")
    def _has_what_its_delivery_needs(self) -> Self:
        delivery = self.delivery
        if delivery.kind is not Meaning.EVENTS and (self.database or not self.every):
            raise Mistake("`delivery` is for files or a function, with `every`.", "delivery")
        if delivery.kind is Meaning.CHANGES and delivery.current and set(self.key) <= set(delivery.order_by):
            raise Mistake("Say with `key` which row a change is for.", "delivery")
        if not set(delivery.order_by) <= set(self.key):
            raise Mistake("The columns of `order_by` must be part of `key` too.", "delivery", "order_by")
        if delivery.date_column and not self.pandera_model:
            self.require_columns("delivery", (delivery.date_column,))
            if self.stored_columns[delivery.date_column].type not in TIME_TYPES:
                raise Mistake(f"`{delivery.date_column}` must be a date or a timestamp.", "delivery")
        return self

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        try:
            if self.files:
                FilePattern(self.files).require_cadence(self.every)
        except ValueError as error:
            raise Mistake(str(error), "files") from None
        for setting in ("start", "end", "date_column"):
            if getattr(self, setting) and not self.every:
                raise Mistake(f"`{setting}` needs `every`: an unpartitioned table has no dates.", setting)
        zone = ZoneInfo(str(UTC))
        if self.start and self.end and interval_of(self.end, zone).end <= interval_of(self.start, zone).start:
            raise Mistake("`end` is before `start`.", "end")
        if self.file_column and self.file_column.lower() in map(str.lower, self.columns):
            raise Mistake(f"`{self.file_column}` is a column of the files already. Choose another name.", "file_column")
        if self.pandera_model:
            return self
        if not self.columns:
            raise Mistake("A feed needs `columns` or `schema`. `fullcount init` writes them from your data.")
        self.require_columns("key", self.key)
        self.require_columns("segments", self.segments)
        return self
