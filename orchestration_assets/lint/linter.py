"""Try one asset's declarations as a run would, with columns in place of rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.periods import Calendar
from fullcount.project.asset import Asset
from fullcount.project.base import Location
from fullcount.project.checks import ROWS, no_total
from fullcount.project.columns import Tabular
from fullcount.project.dataset import Computed, Dataset
from fullcount.project.graph import Project
from fullcount.project.inputs import Input
from fullcount.project.spelling import as_declared
from fullcount.records import Pinned
from fullcount.store.local import Store
from fullcount.user_code.identity import origin_of, sql_of
from fullcount.user_code.time_arguments import time_arguments
from orchestration_assets.lint.findings import Finding, Severity
from orchestration_assets.lint.functions import require_name, require_signature
from orchestration_assets.lint.shapes import Shape, Unbound
from orchestration_assets.tasks.key_parts import files_read, function_parts
from orchestration_assets.tasks.parameters import parameters_of
from orchestration_assets.tasks.schema_columns import with_model_columns

if TYPE_CHECKING:  # it needs DuckDB and Arrow, which planning does without
    from orchestration_assets.lint.binder import Binder

_Declared = TypeVar("_Declared", bound=Tabular)


class Linter:
    def __init__(self, project: Project, asset: Asset, binder: "Binder", shapes: dict[str, Shape]) -> None:
        self.found: list[Finding] = []
        self.project, self.asset, self.binder, self._shapes = project, asset, binder, shapes
        interval = Calendar(asset.cadence, project.zone).interval(30_000) if asset.cadence else None  # any will do
        inputs = tuple(
            Pinned(item.name, item.asset, (), metadata=dict.fromkeys(item.metadata)) for item in asset.inputs
        )
        root = project.root
        self._assignment = Assignment(root, Store(Path()), Path(), project.zone, asset.name, "", interval, inputs)
        self.time_arguments = list(time_arguments("", interval, project.zone))

    def check_edges(self) -> None:
        asset = self.asset
        for index, item in enumerate(asset.inputs):
            self.require_columns(item.asset, item.columns, ("inputs", index, "columns"))
        for term in asset.spec.when.predicate.terms if asset.spec.when else ():
            self.require_columns(term.asset, [term.name] if term.aggregate else [], ("when",))

    def check_own_checks(self) -> None:
        """Call it once the asset's own shape is known."""
        own = self.asset.name
        for name, check in self.asset.checks.items():
            at = ("checks", name)
            for asset, columns in ((own, check.own_columns), (check.other_asset, check.other_columns)):
                self.require_columns(asset or own, [c for c in columns if c != ROWS or check.references], at)
                for column, kind in self._shapes[asset].only(columns).types.items() if asset and check.equals else ():
                    if objection := no_total(asset or own, column, kind):
                        self._add("bad_query", at, objection)
            if check.sql:
                inputs = (Input.model_validate(own), *check.inputs)
                self.check_query(Dataset.model_construct(), check.sql, (*at, "sql"), inputs)

    def check_reads(self, spec: Computed) -> None:
        with self.catching("missing_file", ("reads",)):
            files_read(self.project.root, spec.reads)

    def declared_types(self, declared: Tabular) -> dict[str, str]:
        return self.binder.declared(declared.columns)

    def check_function(self, spec: Computed, reference: str, at: Location, by_place: int, inputs: list[str]) -> None:
        with self.catching("bad_function", at):
            if function := require_name(self.project.root, reference):
                require_signature(function, by_place, inputs, parameters_of(self._assignment, spec))
            function_parts(self.project, spec, reference)

    def check_query(self, spec: Computed, setting: str, at: Location, inputs: Sequence[Input] = ()) -> Shape:
        inputs = inputs or self.asset.inputs
        tables = {item.name: self._shapes[item.asset].only(item.columns) for item in inputs}
        with self.catching("bad_query", at):
            query, _ = sql_of(self.project.root, setting)
            try:
                return self.binder.bind(self._assignment, spec, tables, query, origin_of(setting))
            except Unbound as error:
                read = [item for item in inputs if re.search(rf"\b{item.name}\b", query, re.IGNORECASE)]
                doubts = [item.asset for item in read if not tables[item.name].is_complete]
                self._missing_column(at, f"{error}. Correct the query, or the input's columns.", doubts)
        return Shape()

    def with_schema(self, declared: _Declared, at: Location = ()) -> _Declared:
        with self.catching("bad_schema", (*at, "schema")):
            return with_model_columns(self.project, declared)
        return declared

    def with_own_columns(self, declared: Tabular, shape: Shape, at: Location = (), **others: Iterable[str]) -> Shape:
        """Test the settings that name the table's own columns. A declared type replaces the computed one."""
        spelled = as_declared(list(shape.types), declared)
        shape = Shape(dict(zip(spelled, shape.types.values(), strict=True)), shape.is_complete)
        required = [name for name, column in declared.columns.items() if column.required]
        named = {"columns": required, "key": declared.key, "date_column": filter(None, [declared.date_column])}
        for setting, names in (named | others).items():
            for name in shape.lacking(names, exact_case=True) if shape.is_complete else ():
                self._add("missing_column", (*at, setting, name), f"The result has no `{name}`. {shape.advice(name)}")
        return Shape(shape.types | self.declared_types(declared), shape.is_complete)

    def require_columns(self, asset: str, names: Iterable[str], at: Location, exact_case: bool = False) -> None:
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
    def catching(self, kind: str, at: Location) -> Iterator[None]:
        try:
            yield
        except FullcountError as error:
            self._add(kind, at, str(error))

    def _add(self, kind: str, at: Location, message: str, severity: Severity = Severity.ERROR) -> None:
        self.found.append(Finding(kind, (*self.asset.location, *at), message, severity))
