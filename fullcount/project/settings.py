"""The top level of the project file."""

import keyword
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from fullcount.periods import Cadence
from fullcount.project.asset import Asset, Declaration
from fullcount.project.base import Duration, Mistake, Name, Section, Zone
from fullcount.project.dataset import Dataset
from fullcount.project.effect import DeclaredEffect
from fullcount.project.export import Export
from fullcount.project.feed import Feed
from fullcount.project.model import Model
from fullcount.project.monitoring import Channels, Watchdog
from fullcount.project.report import Report
from fullcount.project.shared import Shared

# Dagster refuses these as names.
_RESERVED = {*keyword.kwlist, "context", "conf", "config", "meta", "input", "output", "type"}
_RESERVED |= {"int", "str", "float", "bool", "dict", "arg_dict", "input_arg_dict", "output_arg_dict"}
_SECTIONS = ("feeds", "datasets", "models", "reports", "exports", "effects")


class Arrivals(Section):
    enabled: bool = True
    poll: Duration = Field(default=timedelta(seconds=15), ge=timedelta(seconds=1))
    settle: Duration = timedelta(seconds=15)  # how long a file must stay unchanged

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Arrivals) else {"enabled": value}


class Settings(Section):
    name: str = Field(min_length=1)
    timezone: Zone = "UTC"
    owner: str | None = None
    feeds: dict[Name, Feed] = Field(default_factory=dict)
    datasets: dict[Name, Dataset] = Field(default_factory=dict)
    models: dict[Name, Model] = Field(default_factory=dict)
    reports: dict[Name, Report] = Field(default_factory=dict)
    exports: dict[Name, Export] = Field(default_factory=dict)
    effects: dict[Name, DeclaredEffect] = Field(default_factory=dict)
    schedules: dict[Cadence, str] = Field(default_factory=dict)  # cron; default: when each period closes
    arrivals: Arrivals = Field(default_factory=Arrivals)
    alerts: Channels = ()
    watchdog: Watchdog = Field(default_factory=Watchdog)
    shared: Shared | None = None
    workers: int | None = Field(default=None, ge=1)
    retention: Duration = timedelta(days=30)

    def assets(self) -> Iterator[Asset]:
        for section in _SECTIONS:
            entries: dict[str, Declaration] = getattr(self, section)
            for name, entry in entries.items():
                yield from entry.assets(name, (section, name))

    @field_validator(*_SECTIONS, mode="before")
    @classmethod
    def _may_be_left_empty(cls, value: Any) -> Any:
        return {} if value is None else value

    @model_validator(mode="after")
    def _names_suit_dagster(self) -> Self:
        sections = {name: section for section in _SECTIONS for name in getattr(self, section)}
        for name in _RESERVED & sections.keys():
            raise Mistake(f"Dagster keeps the name `{name}` for itself. Choose another.", sections[name], name)
        return self

    @model_validator(mode="after")
    def _exports_have_their_own_targets(self) -> Self:
        owners: dict[tuple[str, str | None], str] = {}
        for name, export in self.exports.items():
            if (other := owners.setdefault((export.to.rstrip("/"), export.table), name)) != name:
                message = f"{other} writes there too, and each would replace the other's rows. Choose another target."
                raise Mistake(message, "exports", name, "to")
        return self
