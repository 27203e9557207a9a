"""The `schema` check from the user's own pandera model."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandera.errors import SchemaErrors
from pandera.pandas import Check

from fullcount.errors import FullcountError
from fullcount.project.columns import ColumnType
from fullcount.records import VERSION_COLUMN
from fullcount.sources.readers.rows import Fault
from fullcount.user_code.frames import to_frame
from fullcount.user_code.loader import load

_TYPES = {
    r"datetime|timestamp": ColumnType.TIMESTAMP,
    r"date": ColumnType.DATE,
    r"u?int\d": ColumnType.INTEGER,
    r"float|double": ColumnType.FLOAT,
    r"decimal": ColumnType.DECIMAL,
    r"bool": ColumnType.BOOLEAN,
}
# Built-in checks that look at one value at a time, and so can be run batch by batch.
_BY_VALUE = re.compile(r"(not_)?equal_to|(greater|less)_than|in_range|isin|notin|str_")


class UserSchema:
    def __init__(self, root: Path, reference: str) -> None:
        model = load(root, reference)
        self._schema = model.to_schema() if hasattr(model, "to_schema") else model
        if not type(self._schema).__module__.startswith(("pandera.api.pandas", "pandera._pandas")):
            raise FullcountError(f"{reference} must be a DataFrameModel or DataFrameSchema from pandera.pandas.")

    @property
    def needs_all_rows(self) -> bool:
        columns = self._schema.columns.values()
        checks = [*self._schema.checks, *(check for column in columns for check in column.checks)]
        is_by_value = all(check.element_wise or (check.statistics and _BY_VALUE.match(check.name)) for check in checks)
        return not is_by_value or bool(self._schema.unique) or any(column.unique for column in columns)

    def columns(self) -> dict[str, dict[str, Any]]:
        """Return the model's columns as the project file would declare them."""
        return {
            name: {
                "type": _type_of(column),
                "required": column.required,
                "description": column.description or "",
            }
            for name, column in self._schema.columns.items()
            if not column.regex
        }

    def faults(self, table: pa.Table, delivered: list[str]) -> list[Fault]:
        """Check rows. A fault with no rows is one of the table as a whole."""
        ours = {name for name in delivered if name.startswith(VERSION_COLUMN)} - self._schema.columns.keys()
        frame = to_frame(table.select([name for name in table.column_names if name in delivered and name not in ours]))
        columns = {name: column for name, column in self._schema.columns.items() if name in frame}
        for name, column in columns.items():
            frame[name] = _as_expected(frame[name], column)
        # The types were checked by exact conversion. pandera's own coercion would turn 1.9 into 1.
        schema = self._schema.update_columns({name: _strictly(column) for name, column in columns.items()})
        # It would drop bad rows from its own copy and report nothing. `bad_rows` is the way to do without them.
        schema.coerce = schema.drop_invalid_rows = False
        for check in [*schema.checks, *(check for column in schema.columns.values() for check in column.checks)]:
            check.n_failure_cases = None  # each bad row must be found, to be counted or quarantined
        try:
            schema.validate(frame, lazy=True)
        except SchemaErrors as errors:
            cases = errors.failure_cases
            names = cases["column"].where(cases["schema_context"] == "Column", "").fillna("")
            return [
                Fault(str(name), f"fails the check {check}", np.unique(group["index"].dropna().astype(np.int64)))
                for (name, check), group in cases.groupby([names, cases["check"].astype(str)], sort=False)
            ]
        return []


def _strictly(column: Any) -> dict[str, Any]:
    """Return the column's settings, with a check in place of a type that allows only some values."""
    kind, checks = getattr(column.dtype, "type", None), list(column.checks)
    if (categories := getattr(kind, "categories", None)) is not None:
        checks.append(Check.isin(list(categories)))
    elif re.fullmatch(r"uint\d+|int(8|16|32)", spelled := str(column.dtype).lower().partition("[")[0]):
        limits = np.iinfo(spelled)
        checks.append(Check.in_range(int(limits.min), min(int(limits.max), np.iinfo(np.int64).max)))
    return {"dtype": None, "coerce": False, "drop_invalid_rows": False, "checks": checks}


def _type_of(column: Any) -> ColumnType:
    categories = getattr(getattr(column.dtype, "type", None), "categories", None)
    spelled = str(column.dtype if categories is None else categories.dtype).lower()
    return next((kind for pattern, kind in _TYPES.items() if re.match(pattern, spelled)), ColumnType.TEXT)


def _as_expected(series: Any, column: Any) -> Any:
    """Give dates and times the form that the model's own checks will compare them with."""
    kind = _type_of(column)
    if kind is ColumnType.DATE and pd.api.types.is_datetime64_any_dtype(series):
        return series.dt.date
    if kind is ColumnType.TIMESTAMP and isinstance(series.dtype, pd.DatetimeTZDtype):
        return series.dt.tz_convert(getattr(column.dtype, "tz", None))
    return series
