"""Bad rows as they are found: counted, sampled, and put into words."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from fullcount.records import ROW_COUNT, SCHEMA, FailingRow, Problem
from fullcount.sources.readers.rows import Fault, Rejected, place
from fullcount.wording import counted, quoted

_SAMPLE_PER_CAUSE = 10
_MOST_CAUSES = 10


@dataclass
class _Cause:
    check: str
    sample: list[FailingRow]
    count: int = 0


class Findings:
    def __init__(self) -> None:
        self._causes: dict[tuple[str, str], _Cause] = {}

    def add(self, fault: Fault, shown: pa.Table, place_of: Callable[[int], str]) -> None:
        cause = self._causes.setdefault((fault.column, fault.cause), _Cause(SCHEMA, []))
        cause.count += len(fault.rows)
        for row in fault.rows[: _SAMPLE_PER_CAUSE - len(cause.sample)]:
            value = shown[fault.column][row].as_py() if fault.column in shown.column_names else None
            text = None if value is None else str(value)[:200]
            cause.sample.append(FailingRow(place_of(row), fault.column, text, fault.cause))

    def add_rejected(self, record: Rejected, file: str) -> None:
        cause = self._causes.setdefault(("", ""), _Cause(ROW_COUNT, []))
        cause.count += 1
        if len(cause.sample) < _SAMPLE_PER_CAUSE:
            cause.sample.append(FailingRow(place(file, record.line), "", record.text[:200], record.cause))

    def sample(self) -> tuple[FailingRow, ...]:
        return tuple(row for cause in list(self._causes.values())[:_MOST_CAUSES] for row in cause.sample)

    def problems(self) -> list[Problem]:
        causes = list(self._causes.values())
        problems = [Problem(cause.check, _sentence(cause)) for cause in causes[:_MOST_CAUSES]]
        if rest := causes[_MOST_CAUSES:]:
            problems.append(Problem(SCHEMA, f"{counted(len(rest), 'more check')} failed as well."))
        return problems


def _sentence(cause: _Cause) -> str:
    first = cause.sample[0]
    column = f", column {first.column}" if first.column else ""
    value = quoted(first.value) if first.value is not None else "the value" if first.column else "the row"
    others = f" ({counted(cause.count, 'row')} in all)" if cause.count > 1 else ""
    return f"{first.place}{column}: {value} {first.cause}{others}."
