"""Stage a table batch by batch, and check it on the way. Every kind of asset's rows pass through here."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from asset_checks.row_count.rules import too_few_rows, too_many_bad_rows
from asset_checks.schema.declared import DeclaredSchema
from asset_checks.schema.findings import Findings
from asset_checks.schema.keys import KeyCheck, LineIndex
from asset_checks.schema.quarantine import Quarantine
from fullcount.assignment import Assignment
from fullcount.errors import FullcountError, suggestion
from fullcount.project.columns import Tabular
from fullcount.records import SCHEMA, FailingRow, Problem, Result
from fullcount.sources.readers.rows import Fault, Rows, place
from fullcount.store.parquet import TableWriter, read_batches

if TYPE_CHECKING:
    from asset_checks.schema.user_model import UserSchema


class TableAudit:
    def __init__(
        self,
        assignment: Assignment,
        declared: Tabular,
        allowance: float = 0,
        watch: Callable[[pa.Table], None] | None = None,
        not_null: tuple[str, ...] = (),
    ) -> None:
        """`allowance` is the share of bad rows that go to quarantine. `watch` sees each batch that is kept."""
        self._assignment, self._allowance, self._watch = assignment, allowance, watch
        self._model: UserSchema | None = None
        if declared.pandera_model:
            from asset_checks.schema import user_model

            self._model = user_model.UserSchema(assignment.root, declared.pandera_model)
        self._declared = declared
        self.path = assignment.scratch / f"{uuid.uuid4().hex}.parquet"
        self.rows = self.rejected = 0
        self._schema = DeclaredSchema(declared, assignment.interval, assignment.zone, (*declared.key, *not_null))
        self._writer = TableWriter(self.path, assignment.partition)
        self.quarantine = Quarantine(self.path.with_suffix(".bad.parquet"), assignment.asset, assignment.partition)
        self._keys, self._lines, self._findings = KeyCheck(declared.key), LineIndex(), Findings()
        self._problems: list[Problem] = []
        self.delivered: set[str] = set()
        self.columns: list[tuple[str, str]] = []  # name and Arrow type

    def add(self, rows: Rows) -> None:
        table, lines, delivered = rows.table, rows.lines, rows.raw.column_names
        for name in self._declared.key:
            if name not in table.column_names:
                raise FullcountError(
                    f"`{name}` is listed in `key`, but is not a column. {suggestion(name, table.column_names)}"
                )
        self.delivered.update(delivered)
        self.columns = self.columns or [(field.name, str(field.type)) for field in table.schema]
        faults = self._schema.faults(table, delivered)
        if self._model and not self._model.needs_all_rows:
            faults += self._row_faults(self._model.faults(table, delivered))
        faults = [*rows.faults, *_not_caused_by(rows.faults, faults)]
        for fault in faults:
            self._findings.add(fault, rows.raw, lambda row: place(rows.file, rows.lines[row]))
        for record in rows.rejected:
            self._findings.add_rejected(record, rows.file)
        if not self._allowance:
            self.rejected += len(rows.rejected)
        elif faults or rows.rejected:
            good = self.quarantine.take(rows, faults)
            table, lines = table.filter(good), lines[good]
        self._writer.write(table)
        self.rows += table.num_rows
        self._keys.add(table)
        self._lines.add(rows.file, lines)
        if self._watch:
            self._watch(table)

    def finish(self) -> Result:
        """Return the verdict on the staged table. Nothing is in the store until `keep`."""
        rows, bad = self._writer.close(), self.quarantine.rows
        self.quarantine.writer.close()
        over = too_many_bad_rows(bad, rows + bad, self._allowance)
        problems = [*over, *self._findings.problems()] if over or not self._allowance else []
        key_problems, key_sample = self._keys.finish(self.path, self._lines)
        whole_sample = self._check_whole_table(self._model) if self._model and rows else []
        problems += [*key_problems, *self._problems]
        return Result(
            rows_out=rows,
            quarantined=bad,
            problems=tuple(problems or too_few_rows(rows, self._declared.min_rows)),
            failing_rows=(*self._findings.sample(), *key_sample, *whole_sample),
        )

    def keep(self, result: Result) -> Result:
        """Put the table into the store, unless it has a fault that nobody could accept."""
        store = self._assignment.store
        if all(problem.acceptable for problem in result.problems):
            result = replace(result, artifact=self._writer.put(store), quarantine=self.quarantine.writer.put(store))
        self.discard()
        return result

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.quarantine.writer.path.unlink(missing_ok=True)

    def _check_whole_table(self, model: "UserSchema") -> list[FailingRow]:
        if not model.needs_all_rows:
            return []
        table = pa.concat_tables(read_batches(str(self.path)))
        findings = Findings()
        for fault in self._row_faults(model.faults(table, list(self.delivered))):
            findings.add(fault, table, self._lines.place)
        self._problems += findings.problems()
        return list(findings.sample())

    def _row_faults(self, faults: list[Fault]) -> list[Fault]:
        """Return the faults that have rows. The others are problems of the table as a whole."""
        for fault in faults:
            problem = Problem(SCHEMA, f"{f'Column {fault.column}' if fault.column else 'The table'} {fault.cause}.")
            if not len(fault.rows) and problem not in self._problems:
                self._problems.append(problem)
        return [fault for fault in faults if len(fault.rows)]


def _not_caused_by(conversions: list[Fault], faults: list[Fault]) -> list[Fault]:
    """A value that failed to convert is null, and must not be reported as empty too."""
    for conversion in conversions:
        faults = [
            fault._replace(rows=np.setdiff1d(fault.rows, conversion.rows))
            if fault.column == conversion.column
            else fault
            for fault in faults
        ]
    return [fault for fault in faults if len(fault.rows)]
