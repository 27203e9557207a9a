"""Fill the user's template, and wrap it in a page that says which data it covers."""

import traceback
from collections.abc import Sequence
from typing import Any

import jinja2
import pyarrow as pa
from markupsafe import Markup

from fullcount.assignment import Assignment
from fullcount.destinations.templates import html_environment
from fullcount.errors import FullcountError
from fullcount.project.report import COVERS, DETAILS, Report
from orchestration_assets.reports.charts import bar_chart, line_chart
from orchestration_assets.reports.values import is_label, is_number, plainly, shown
from orchestration_assets.tasks.parameters import parameters_of

_environment = html_environment(__package__ or "")


def render_page(report: Report, assignment: Assignment, tables: dict[str, pa.Table], template: str | None) -> str:
    queries = {name: table.to_pylist() for name, table in tables.items()}
    values = {
        "table": _table,
        "line_chart": line_chart,
        "bar_chart": bar_chart,
        **parameters_of(assignment, report),
    }
    try:
        body = _environment.from_string(template) if template else _environment.get_template("tables.html.j2")
        content = Markup(body.render({**values, **queries, "queries": queries}))
    except (jinja2.TemplateError, FullcountError, TypeError, ValueError, ArithmeticError) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        raise FullcountError(f"{report.template} line {line}: {error}") from None
    return _environment.get_template("report.html.j2").render(
        title=report.title or assignment.asset.replace("_", " ").capitalize(),
        description=report.description,
        partition=assignment.partition,
        content=content,
        inputs=assignment.inputs,
        covers=Markup(COVERS),
        details=Markup(DETAILS),
    )


def _table(rows: list[dict[str, Any]], digits: int = 3, plain: str | Sequence[str] | None = None) -> Markup:
    columns = list(rows[0]) if rows else []
    numeric = {name for name in columns if any(is_number(row[name]) for row in rows)}
    if plain is None:
        plain = [name for name in numeric if is_label(name, (row[name] for row in rows))]
    labels = {plain} if isinstance(plain, str) else set(plain)
    cells = [[plainly(row[name]) if name in labels else shown(row[name], digits) for name in columns] for row in rows]
    return Markup(_environment.get_template("table.html.j2").render(columns=columns, numeric=numeric, rows=cells))


_environment.filters["number"] = shown
