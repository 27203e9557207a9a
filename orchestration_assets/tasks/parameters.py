"""The values that a task gets in place of the clock."""

from typing import Any

from fullcount.assignment import Assignment
from fullcount.project.dataset import Computed


def parameters_of(assignment: Assignment, spec: Computed) -> dict[str, Any]:
    values: dict[str, Any] = {"partition": assignment.partition, "seed": spec.seed}
    if assignment.interval:
        start = assignment.interval.start.astimezone(assignment.zone)
        end = assignment.interval.end.astimezone(assignment.zone)
        values |= {"partition_date": start.date(), "partition_start": start, "partition_end": end}
    for pinned in assignment.inputs:
        values |= {f"{pinned.name}_{name}": value for name, value in pinned.metadata.items()}
    return values | spec.params
