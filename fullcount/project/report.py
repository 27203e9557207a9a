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
    """One query of a report. A text is short for `sql`."""

    sql: str = Field(description="A DuckDB query or a `.sql` file.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"sql": value} if isinstance(value, str) else value


class Report(Computed):
    """An HTML page of tables and charts."""

    title: str | None = Field(default=None, description="The page's heading.")
    inputs: Inputs = Field(min_length=1, description="The tables that its queries read.")
    queries: dict[Name, Query] = Field(min_length=1, description="The queries whose rows the template gets, by name.")
    template: str | None = Field(
        default=None, description="A Jinja file with the page's body; if unset, each query is shown as a table."
    )
    every: Cadence | None = Field(
        default=None, description="Make a page for each such period; if unset, one page covers all that is published."
    )
    partial: bool = Field(
        default=False, description="Also make a page for a period that the inputs cover only in part."
    )

    def assets(self, name: str, at: Location) -> Iterator[Asset]:
        yield Asset(name, REPORT, self, at, self.inputs, self.every, takes_partial_periods=self.partial)
