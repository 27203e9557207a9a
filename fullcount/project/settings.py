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
    """The sensor that builds new files. `arrivals: false` switches it off."""

    enabled: bool = Field(default=True, description="Whether the sensor exists.")
    poll: Duration = Field(
        default=timedelta(seconds=15), ge=timedelta(seconds=1), description="The time between its ticks."
    )
    settle: Duration = Field(
        default=timedelta(seconds=15),
        description="How long a file must stay unchanged before a sensor or a schedule loads it.",
    )

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Arrivals) else {"enabled": value}


class Settings(Section):
    """The top level of `fullcount.yaml`."""

    name: str = Field(
        min_length=1, description="The project's name, which starts the names of its Dagster schedules and sensors."
    )
    timezone: Zone = Field(default="UTC", description="The time zone of partitions, schedules and deadlines.")
    owner: str | None = Field(default=None, description="An e-mail address or a team, for assets that name no owner.")
    feeds: dict[Name, Feed] = Field(default_factory=dict, description="Tables whose rows come from outside, by name.")
    datasets: dict[Name, Dataset] = Field(
        default_factory=dict, description="Tables that are computed from other assets, by name."
    )
    models: dict[Name, Model] = Field(default_factory=dict, description="Trained models, by name.")
    reports: dict[Name, Report] = Field(default_factory=dict, description="HTML pages, by name.")
    exports: dict[Name, Export] = Field(
        default_factory=dict, description="Verified copies of tables in other systems, by name."
    )
    effects: dict[Name, DeclaredEffect] = Field(
        default_factory=dict, description="Your own changes to outside systems, by name."
    )
    schedules: dict[Cadence, str] = Field(
        default_factory=dict,
        description="A cron line for `hour`, `day`, `week` or `month`, in place of a run when that period closes.",
    )
    arrivals: Arrivals = Field(default_factory=Arrivals, description="How Dagster watches for new files.")
    alerts: Channels = Field(default=(), description="The channels to which alerts are sent.")
    watchdog: Watchdog = Field(default_factory=Watchdog, description="The watchdog and its status page.")
    shared: Shared | None = Field(default=None, description="PostgreSQL, S3 and Celery, to run on several machines.")
    workers: int | None = Field(
        default=None,
        ge=1,
        description="How many partitions are computed at once; if unset, one for each core, up to 8.",
    )
    retention: Duration = Field(
        default=timedelta(days=30),
        description="How long `fullcount gc` keeps a version after readers stopped getting it.",
    )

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
