"""A report: an HTML page from queries and a template."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from fullcount.periods import Cadence
from fullcount.project.asset import Asset, Kind
from fullcount.project.base import Location, Name
from fullcount.project.columns import Tabular
from fullcount.project.dataset import Computed
from fullcount.project.inputs import Inputs

REPORT = Kind("report", is_page=True)
COVERS, DETAILS = "<!-- covers -->", "<!-- coverage in full -->"  # where a stored page takes the notes on its data


class Query(Tabular):
    sql: str

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"sql": value} if isinstance(value, str) else value


class Report(Computed):
    title: str | None = None
    inputs: Inputs = Field(min_length=1)
    queries: dict[Name, Query] = Field(min_length=1)
    template: str | None = None  # default: each query as a table
    every: Cadence | None = None  # default: one page over all that is published
    partial: bool = False

    def assets(self, name: str, at: Location) -> Iterator[Asset]:
        yield Asset(name, REPORT, self, at, self.inputs, self.every, takes_partial_periods=self.partial)
