"""Have one partition of a dataset made by a batch job, and audit what it leaves."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fullcount.assignment import Assignment
from fullcount.errors import BadInput
from fullcount.jobs.journal import JobRecord, job_details
from fullcount.jobs.pipes import read_messages
from fullcount.jobs.series import run_series
from fullcount.jobs.staging import Staging
from fullcount.project.dataset import Dataset
from fullcount.records import ROW_COUNT, SCHEMA, Problem, Result
from fullcount.site import open_site
from fullcount.store.sql import identifier
from fullcount.wording import counted, listed, quoted
from orchestration_assets.datasets import task as datasets
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.parameters import parameters_of
from orchestration_assets.tasks.sql_step import session

_ROWS, _FAILED_CHECKS = "job_rows", "job_failed_checks"
_NAMES_FOR_ROWS = ("rows", "dagster/partition_row_count", "dagster/row_count")
_MOST_VALUES, _LONGEST_VALUE = 50, 1000
_BATCH_ROWS = 122_880


def compute(recipe: Recipe[Dataset], assignment: Assignment) -> Result:
    dataset = recipe.spec
    assert dataset.job
    with open_site(assignment.root) as site:
        stage = partial(_stage_inputs, dataset, assignment)
        series = run_series(site, dataset.job, assignment, parameters_of(assignment, dataset), stage)
    if isinstance(series, Result):
        return _against_its_report(
            dataset, datasets.audited_again(dataset, assignment, series) if series.artifact else series
        )
    job, staging = series[-1], Staging(series[-1].staging)
    try:
        reported = _reported(job, staging)
    except BadInput as error:
        return Result(problems=(Problem(error.check, str(error)),), details=job_details(series))
    result = datasets.publishable(dataset, assignment, staging.output(job.id))
    return _against_its_report(dataset, replace(result, details=result.details | reported | job_details(series)))


def reaudit(recipe: Recipe[Dataset], assignment: Assignment, stored: Result) -> Result | None:
    result = datasets.reaudit(recipe, assignment, stored)
    return result and _against_its_report(recipe.spec, result)


def _stage_inputs(dataset: Dataset, assignment: Assignment, uri: str) -> None:
    """The job gets copies, so nothing that it does can touch the store."""
    staging = Staging(uri)
    with session(assignment, dataset.inputs, dataset.columns) as cursor:
        for name in (pinned.name for pinned in assignment.inputs if not staging.has_input(pinned.name)):
            staging.put_input(name, cursor.sql(f"FROM {identifier(name)}").to_arrow_reader(_BATCH_ROWS))


def _reported(job: JobRecord, staging: Staging) -> dict[str, Any]:
    """Return the small values that the job gave in its report file or through Pipes."""
    values, failed = staging.report(job.id), []
    if folder := job.launch.get("folder"):
        messages = read_messages(Path(folder))
        values, failed = values | messages.metadata, messages.failed_checks[:_MOST_VALUES]
    small = [
        (f"job_{name}", value)
        for name, value in values.items()
        if name not in _NAMES_FOR_ROWS
        and isinstance(value, str | int | float)
        and len(f"{name}{value}") <= _LONGEST_VALUE
    ]
    details: dict[str, Any] = dict(small[:_MOST_VALUES]) | {_ROWS: None, _FAILED_CHECKS: failed or None}
    if counts := [values[name] for name in _NAMES_FOR_ROWS if name in values]:
        if type(counts[0]) not in (int, float):
            raise BadInput(f"The job reported {quoted(counts[0])} as its `rows`. Report a number.")
        details[_ROWS] = counts[0]
    return {name: value for name, value in details.items() if value is not None}


def _against_its_report(dataset: Dataset, result: Result) -> Result:
    """An exit status says nothing about completeness, so the output must have some count to meet."""
    if not result.artifact:
        return result
    problems, rows = [], result.details.get(_ROWS)
    if rows is not None and rows != result.rows_out:
        message = (
            f"Job {result.details['job_id']} reported {counted(rows, 'row')}, and its output has {result.rows_out:,}. "
            "Look for a file that it did not finish, then run again with --force."
        )
        problems.append(Problem(ROW_COUNT, message))
    if rows is None and not dataset.states_its_size:
        message = (
            "Nothing shows that the job's output is complete. "
            "Have the job report its `rows`, or give the dataset a `rows` rule or `min_rows`."
        )
        problems.append(Problem(ROW_COUNT, message, acceptable=True))
    if failed := result.details.get(_FAILED_CHECKS):
        problems.append(Problem(SCHEMA, f"The job's own checks failed: {listed(failed)}.", acceptable=True))
    return replace(result, problems=(*problems, *result.problems))
