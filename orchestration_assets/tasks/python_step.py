"""Call one of the user's functions."""

import copy
import inspect
import random
from typing import Any

import numpy as np

from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.project.dataset import Computed, Use
from fullcount.read_guard import only_declared_reads
from fullcount.user_code import load
from orchestration_assets.tasks.parameters import parameters_of


def call(assignment: Assignment, spec: Computed, reference: str, *arguments: Any, **inputs: Any) -> Any:
    """Besides its inputs, the function gets each parameter that its signature names."""
    _seed(spec.seed)
    with only_declared_reads(assignment.root, spec.reads, Use.NETWORK in spec.uses):
        function = load(assignment.root, reference)
        _seed(spec.seed)  # again, since only a worker's first task runs the module, which may draw numbers
        signature = inspect.signature(function)
        known = copy.deepcopy(parameters_of(assignment, spec))  # the next partition gets the same lists
        keywords = {name: value for name, value in known.items() if name in signature.parameters} | inputs
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            given = ", ".join([*inputs, *(type(argument).__name__ for argument in arguments)]) or "no inputs"
            raise FullcountError(
                f"{reference} cannot be called: {error}. It gets {given}, and may ask for {', '.join(known)}."
            ) from None
        return function(*arguments, **keywords)


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
