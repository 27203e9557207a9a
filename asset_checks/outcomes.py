"""What each of an asset's checks says of one attempt."""

from dataclasses import dataclass, field
from typing import Any

from fullcount.records import ROW_COUNT, SCHEMA, VALUES, Attempt, FailingRow, Status
from fullcount.wording import counted

TABLE_CHECKS = {
    SCHEMA: "Every value has its declared type and meets its constraints (pandera), and no key repeats.",
    ROW_COUNT: "There are rows, and as many as the declared relation to the inputs asks for.",
}
# Besides those, for a table that is compared with its past.
HISTORY_CHECKS = {
    VALUES: "No column has changed its unit or sign, or is newly emptied, zeroed, stuck or swapped with another."
}
_ROW_COUNT_EVIDENCE = ("expected_rows", "least_rows", "smallest_loss_held")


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
    faults, is_warning = reasons or warnings, bool(warnings and not reasons)
    description = faults or if_passed or _passed(check, attempt)
    if not (was_checked or faults):
        return Outcome(True, description)
    if check != ROW_COUNT:
        rows = () if check == VALUES or is_warning else attempt.result.failing_rows
        return Outcome(not faults, description, rows=rows, is_warning=is_warning)
    evidence = {key: attempt.evidence[key] for key in _ROW_COUNT_EVIDENCE if key in attempt.evidence}
    return Outcome(not faults, description, {"rows": attempt.result.rows_out, **evidence}, is_warning=is_warning)


def _passed(check: str, attempt: Attempt) -> str:
    if attempt.status is Status.HELD:
        return "No fault of this kind in what could be read."
    if attempt.note and (check == ROW_COUNT or check in attempt.evidence.get("accepted_checks", ())):
        return attempt.note
    if check == VALUES:
        return "No gross change was found, as far as there are earlier partitions to compare with."
    return f"Passed on {counted(attempt.result.rows_out, 'row')}."
