"""Call one of the user's functions."""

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
    random.seed(spec.seed)
    np.random.seed(spec.seed)
    with only_declared_reads(assignment.root, spec.reads, Use.NETWORK in spec.uses):
        function = load(assignment.root, reference)
        signature = inspect.signature(function)
        known = parameters_of(assignment, spec)
        keywords = {name: value for name, value in known.items() if name in signature.parameters} | inputs
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            given = ", ".join([*inputs, *(type(argument).__name__ for argument in arguments)]) or "no inputs"
            raise FullcountError(
                f"{reference} cannot be called: {error}. It gets {given}, and may ask for {', '.join(known)}."
            ) from None
        return function(*arguments, **keywords)
