"""What each of an asset's checks says of one attempt."""

from dataclasses import dataclass, field
from typing import Any

from fullcount.records import ROW_COUNT, SCHEMA, Attempt, FailingRow, Status
from fullcount.wording import counted

TABLE_CHECKS = {
    SCHEMA: "Every value has its declared type and meets its constraints (pandera), and no key repeats.",
    ROW_COUNT: "There are rows, and as many as the declared relation to the inputs asks for.",
}
HISTORY_CHECKS: dict[str, str] = {}  # besides those, for a table that is compared with its past


@dataclass(frozen=True)
class Outcome:
    passed: bool
    description: str
    metadata: dict[str, Any] = field(default_factory=dict)
    rows: tuple[FailingRow, ...] = ()  # that have failed, or that were quarantined if it has passed
    is_warning: bool = False


def outcome_of(check: str, attempt: Attempt, was_checked: bool, if_passed: str = "") -> Outcome:
    """A result that was reused has no measurements to show."""
    reasons = " ".join(problem.message for problem in attempt.problems if problem.check == check)
    warnings = " ".join(warning.message for warning in attempt.warnings if warning.check == check)
    if warnings and not reasons:
        return Outcome(False, warnings, is_warning=True)
    description = reasons or if_passed or _passed(check, attempt)
    if not (was_checked or reasons):
        return Outcome(True, description)
    if check != ROW_COUNT:
        return Outcome(not reasons, description, rows=attempt.result.failing_rows)
    band: dict[str, Any] = {
        key: attempt.evidence[key] for key in ("expected_rows", "least_rows") if key in attempt.evidence
    }
    return Outcome(not reasons, description, {"rows": attempt.result.rows_out, **band})


def _passed(check: str, attempt: Attempt) -> str:
    if attempt.status is Status.HELD:
        return "No fault of this kind in what could be read."
    if attempt.note and check == ROW_COUNT:
        return attempt.note
    return f"Passed on {counted(attempt.result.rows_out, 'row')}."
