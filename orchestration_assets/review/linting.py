"""Go through the assets in order, as a run would, with columns in place of rows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import jinja2

from fullcount.assignment import Assignment
from fullcount.code_identity import sql_of, text_of
from fullcount.errors import FullcountError
from fullcount.periods import Calendar
from fullcount.project.base import Location
from fullcount.project.columns import Tabular
from fullcount.project.dataset import Computed, Dataset
from fullcount.project.effect import DeclaredEffect
from fullcount.project.feed import Feed
from fullcount.project.graph import Asset, Kind, Project
from fullcount.project.model import Model
from fullcount.project.report import Report
from fullcount.project.spelling import as_declared
from fullcount.records import Pinned
from fullcount.store import Store
from orchestration_assets.review.findings import Finding, Severity, open_edges, unused_assets
from orchestration_assets.review.functions import require_name, require_signature
from orchestration_assets.review.shapes import Binder, Shape, Unbound
from orchestration_assets.tasks.parameters import parameters_of
from orchestration_assets.tasks.recipes import with_model_columns
from orchestration_assets.tasks.sql_step import origin_of

_Declared = TypeVar("_Declared", bound=Tabular)


def lint(project: Project) -> list[Finding]:
    binder, found = Binder(project.settings.timezone), list(unused_assets(project))
    shapes: dict[str, Shape] = {}
    for asset in project.assets.values():
        linter = _AssetLinter(project, asset, binder, shapes)
        shapes[asset.name] = linter.lint()
        found += [*linter.found, *open_edges(asset)]
    return list(dict.fromkeys(found))  # a model's settings are shared by several assets


class _AssetLinter:
    def __init__(self, project: Project, asset: Asset, binder: Binder, shapes: dict[str, Shape]) -> None:
        self.found: list[Finding] = []
        self._project, self._asset, self._binder, self._shapes = project, asset, binder, shapes
        interval = Calendar(asset.cadence, project.zone).interval(30_000) if asset.cadence else None  # any will do
        inputs = tuple(
            Pinned(item.name, item.asset, (), metadata=dict.fromkeys(item.metadata)) for item in asset.inputs
        )
        root = project.root
        self._assignment = Assignment(root, Store(Path()), Path(), project.zone, asset.name, "", interval, inputs)

    def lint(self) -> Shape:
        """Return the shape of the asset's own rows."""
        asset, spec = self._asset, self._asset.spec
        for index, item in enumerate(asset.inputs):
            self._require_columns(item.asset, item.columns, ("inputs", index, "columns"))
        for term in spec.when.predicate.terms if spec.when else ():
            self._require_columns(term.asset, [term.name] if term.aggregate else [], ("when",))
        for file in spec.reads if isinstance(spec, Computed) else ():
            if not (self._project.root / file).is_file():
                self._add("missing_file", ("reads",), f"{file} is not a file in the project. Correct the path.")
        if isinstance(spec, Feed):
            feed = self._with_schema(spec, ())
            shape = Shape(
                self._binder.declared(self._assignment, feed.columns), feed is not spec or not spec.pandera_model
            )
            return self._with_own_columns(feed, shape, ())
        if isinstance(spec, Dataset):
            return self._dataset(spec)
        if isinstance(spec, Report):
            self._report(spec)
        if isinstance(spec, Model) and asset.kind is Kind.MODEL:
            self._model(spec)
        if isinstance(spec, DeclaredEffect):
            self._effect(spec)
        if asset.kind is Kind.EVALUATION:
            from orchestration_assets.tasks.evaluations import COLUMNS  # slow, and only models need it

            return self._binder.of_schema(COLUMNS)
        return Shape()

    def _dataset(self, dataset: Dataset) -> Shape:
        if dataset.python:
            self._function(dataset, dataset.python, ("python",), 0, [item.name for item in dataset.inputs])
        shape = self._query(dataset, dataset.sql, ("sql",)) if dataset.sql else Shape()
        return self._with_own_columns(self._with_schema(dataset, ()), shape, ())

    def _model(self, model: Model) -> None:
        self._function(model, model.train.python, ("train", "python"), 1, [])
        self._function(model, model.evaluate.python, ("evaluate", "python"), 2, [])
        declared = [name for name, column in self._with_schema(model, ()).columns.items() if column.required]
        named = {"features": model.features, "target": [model.target], "slices": model.slices, "columns": declared}
        for setting, names in named.items():
            self._require_columns(model.input, names, (setting,), exact_case=True)

    def _report(self, report: Report) -> None:
        for name, query in report.queries.items():
            at = ("queries", name)
            self._with_own_columns(self._with_schema(query, at), self._query(report, query.sql, at), at)
        if report.template:
            with self._catching("bad_template", ("template",)):
                try:
                    jinja2.Environment(autoescape=True).parse(text_of(self._project.root, report.template))
                except jinja2.TemplateSyntaxError as error:
                    raise FullcountError(f"{report.template} line {error.lineno}: {error.message}") from None

    def _effect(self, effect: DeclaredEffect) -> None:
        """Each function gets the effect, and `apply` also those inputs and parameters that it asks for."""
        offered = [*(item.name for item in effect.inputs), *effect.params, "partition"]
        for setting in ("apply", "observe", "compensate"):
            with self._catching("bad_function", (setting,)):
                reference = getattr(effect, setting)
                if reference and (function := require_name(self._project.root, reference)):
                    require_signature(function, 1, [], offered if setting == "apply" else [])

    def _function(self, spec: Computed, reference: str, at: Location, by_place: int, inputs: list[str]) -> None:
        with self._catching("bad_function", at):
            if function := require_name(self._project.root, reference):
                require_signature(function, by_place, inputs, parameters_of(self._assignment, spec))

    def _query(self, spec: Computed, setting: str, at: Location) -> Shape:
        tables = {item.name: self._shapes[item.asset].only(item.columns) for item in self._asset.inputs}
        with self._catching("bad_query", at):
            query, _ = sql_of(self._project.root, setting)
            try:
                return self._binder.bind(self._assignment, spec, tables, query, origin_of(setting))
            except Unbound as error:
                read = [item for item in self._asset.inputs if re.search(rf"\b{item.name}\b", query, re.IGNORECASE)]
                doubts = [item.asset for item in read if not tables[item.name].is_complete]
                self._missing_column(at, f"{error}. Correct the query, or the input's columns.", doubts)
        return Shape()

    def _with_schema(self, declared: _Declared, at: Location) -> _Declared:
        with self._catching("bad_schema", (*at, "schema")):
            return with_model_columns(self._project, declared)
        return declared

    def _with_own_columns(self, declared: Tabular, shape: Shape, at: Location) -> Shape:
        """Test the settings that name the table's own columns. A declared type replaces the computed one."""
        spelled = as_declared(list(shape.types), declared)
        shape = Shape(dict(zip(spelled, shape.types.values(), strict=True)), shape.is_complete)
        required = [name for name, column in declared.columns.items() if column.required]
        named = {"columns": required, "key": declared.key, "date_column": filter(None, [declared.date_column])}
        named |= {"segments": declared.segments} if isinstance(declared, Feed) else {}
        for setting, names in named.items():
            for name in shape.lacking(names, exact_case=True) if shape.is_complete else ():
                self._add("missing_column", (*at, setting, name), f"The result has no `{name}`. {shape.advice(name)}")
        return Shape(shape.types | self._binder.declared(self._assignment, declared.columns), shape.is_complete)

    def _require_columns(self, asset: str, names: Iterable[str], at: Location, exact_case: bool = False) -> None:
        shape = self._shapes[asset]
        for name in shape.lacking(names, exact_case):
            message = f"{asset} has no column `{name}`. {shape.advice(name)}"
            self._missing_column(at, message, [] if shape.is_complete else [asset])

    def _missing_column(self, at: Location, message: str, doubts: list[str]) -> None:
        """`doubts` are the inputs that may have more columns than are known."""
        if unknown := [name for name in doubts if not self._shapes[name].types]:
            message = f"The columns of {unknown[0]} are not known, so this is not checked. Declare its `columns`."
            self._add("unchecked", at, message, Severity.NOTE)
        elif doubts:
            message += f" If {doubts[0]} does have the column, declare it there."
            self._add("missing_column", at, message, Severity.WARNING)
        else:
            self._add("missing_column", at, message)

    @contextmanager
    def _catching(self, kind: str, at: Location) -> Iterator[None]:
        try:
            yield
        except FullcountError as error:
            self._add(kind, at, str(error))

    def _add(self, kind: str, at: Location, message: str, severity: Severity = Severity.ERROR) -> None:
        self.found.append(Finding(kind, (*self._asset.location, *at), message, severity))
