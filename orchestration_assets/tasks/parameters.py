"""The values that a task gets in place of the clock."""

from typing import Any

from fullcount.assignment import Assignment
from fullcount.project.dataset import Computed
from fullcount.user_code.time_arguments import time_arguments


def parameters_of(assignment: Assignment, spec: Computed) -> dict[str, Any]:
    values = time_arguments(assignment.partition, assignment.interval, assignment.zone) | {"seed": spec.seed}
    for pinned in assignment.inputs:
        values |= {f"{pinned.name}_{name}": value for name, value in pinned.metadata.items()}
    return values | spec.params
