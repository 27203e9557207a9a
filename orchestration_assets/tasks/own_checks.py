"""Put a stored table through the user's own checks."""

from dataclasses import replace

import duckdb

from asset_checks.custom.queries import Failure, returned_rows, unequal_totals, unknown_references
from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.project.checks import CheckSeverity, OwnCheck
from fullcount.project.dataset import Dataset
from fullcount.records import Pin, Pinned, Problem, Result
from orchestration_assets.tasks.sql_step import run_query, session

_NO_PARAMETERS = Dataset.model_construct()  # besides those of the partition


def with_own_checks(checks: dict[str, OwnCheck], assignment: Assignment, result: Result) -> Result:
    assert result.artifact
    pin = Pin(assignment.asset, assignment.partition, result.artifact.name, result.rows_out, result.artifact.layout)
    own, problems, rows = Pinned(assignment.asset, assignment.asset, (pin,)), [], {}
    for name, check in checks.items():
        others = (
            replace(each, name=each.name.partition(".")[2])
            for each in assignment.checked
            if each.name.startswith(f"{name}.")
        )
        if failure := _failure(check, replace(assignment, inputs=(own, *others))):
            is_warning = check.severity is CheckSeverity.WARN
            problems.append(Problem(name, f"It fails the check {name}: {failure.message}.", True, is_warning))
            rows[name] = failure.rows
    return replace(result, problems=(*result.problems, *problems), own_failures=rows)


def _failure(check: OwnCheck, assignment: Assignment) -> Failure | None:
    """A check that cannot be evaluated has not passed."""
    if lacking := [pinned.asset for pinned in assignment.inputs if not pinned.pins]:
        return Failure(f"it cannot be evaluated, because {lacking[0]} has nothing published for this period")
    try:
        with session(assignment, check.inputs) as cursor:
            if check.sql:
                return returned_rows(run_query(cursor, assignment, _NO_PARAMETERS, check.sql, "its query"))
            compare = unknown_references if check.references else unequal_totals
            return compare(cursor, check, assignment.asset, check.other_asset or "")
    except (FullcountError, duckdb.BinderException, duckdb.ConversionException) as error:
        return Failure(f"it cannot be evaluated: {str(error).splitlines()[0].rstrip('.')}")
