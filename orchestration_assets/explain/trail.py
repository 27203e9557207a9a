"""Where the rows went: what each asset took in and gave out."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fullcount.records import Attempt, Status
from orchestration_assets.explain.reach import Key


@dataclass
class Stage:
    asset: str
    partitions: list[Key] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    inputs: dict[str, int] = field(default_factory=dict)  # rows, by the input's name
    rows_in: int = 0
    skipped: dict[str, int] = field(default_factory=dict)  # lines, by reason
    quarantined: int = 0
    held: int = 0
    rows_out: int = 0  # published


def stage_of(asset: str, attempts: Iterable[Attempt]) -> Stage:
    """Add up the attempts that have a result."""
    stage = Stage(asset)
    for attempt in sorted(attempts, key=lambda attempt: attempt.partition):
        if attempt.status not in (Status.PUBLISHED, Status.HELD):
            continue
        result = attempt.result
        stage.partitions.append(attempt.partition)
        stage.files += [source.path for source in attempt.sources]
        tables = (pinned for pinned in attempt.inputs if pinned.is_table)
        _add(stage.inputs, ((pinned.name, pinned.rows) for pinned in tables))
        _add(stage.skipped, result.skipped.items())
        stage.rows_in += result.rows_in
        stage.quarantined += result.quarantined
        if attempt.status is Status.PUBLISHED:
            stage.rows_out += result.rows_out
        elif attempt.sources:  # the rows that could not be read are held back with the others
            stage.held += result.rows_in - sum(result.skipped.values()) - result.quarantined
        else:
            stage.held += result.rows_out
    return stage


def _add(totals: dict[str, int], counts: Iterable[tuple[str, int]]) -> None:
    for name, count in counts:
        totals[name] = totals.get(name, 0) + count
