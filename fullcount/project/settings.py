"""The top level of the project file."""

from datetime import timedelta
from typing import Any

from pydantic import Field, field_validator

from fullcount.periods import Cadence
from fullcount.project.base import Duration, Name, Section, Zone
from fullcount.project.dataset import Dataset
from fullcount.project.feed import Feed
from fullcount.project.model import Model
from fullcount.project.report import Report
from fullcount.project.watching import Channels, Watchdog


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
    schedules: dict[Cadence, str] = Field(default_factory=dict)  # cron; default: when each period closes
    arrivals: Arrivals = Field(default_factory=Arrivals)
    alerts: Channels = ()
    watchdog: Watchdog = Field(default_factory=Watchdog)
    workers: int | None = Field(default=None, ge=1)
    retention: Duration = timedelta(days=30)

    @field_validator("feeds", "datasets", "models", "reports", mode="before")
    @classmethod
    def _may_be_left_empty(cls, value: Any) -> Any:
        return {} if value is None else value
