"""Call one of the user's functions, with its inputs as frames and models."""

import copy
import inspect
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.project.dataset import Computed, Use
from fullcount.project.loader import load_project
from fullcount.releases.line import files_in
from fullcount.releases.loading import model_of
from fullcount.releases.own_features import own_features
from fullcount.user_code.frames import to_frame
from fullcount.user_code.loader import load
from fullcount.user_code.read_guard import only_declared_reads
from orchestration_assets.tasks.key_parts import files_read
from orchestration_assets.tasks.parameters import parameters_of
from orchestration_assets.tasks.sql_step import read_input


def call(
    assignment: Assignment,
    spec: Computed,
    reference: str,
    *arguments: Any,
    _offered: dict[str, Any] | None = None,
    **inputs: Any,
) -> Any:
    """Besides its inputs, the function gets each parameter or offered value that its signature names."""
    _seed(spec.seed)
    files = files_read(assignment.root, spec.reads)
    with only_declared_reads(assignment.root, files, Use.NETWORK in spec.uses, Use.CLOCK in spec.uses):
        function = load(assignment.root, reference)
        _seed(spec.seed)  # again, since only a worker's first task runs the module, which may draw numbers
        signature = inspect.signature(function)
        # A copy, so that the next partition gets the same lists.
        known = (_offered or {}) | copy.deepcopy(parameters_of(assignment, spec))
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


def python_inputs(assignment: Assignment, cursor: duckdb.DuckDBPyConnection) -> tuple[dict[str, Any], set[str]]:
    """Return the inputs as frames and models, and the names of the columns that hold dates."""
    inputs: dict[str, Any] = {}
    dates: set[str] = set()
    for pinned in assignment.inputs:
        if pinned.is_table:
            table = read_input(cursor, pinned.name)
            dates.update(field.name for field in table.schema if pa.types.is_date(field.type))
            inputs[pinned.name] = to_frame(table)
        else:
            inputs[pinned.name] = model_of(assignment, files_in(pinned))
    return inputs, dates


@contextmanager
def with_own_features(assignment: Assignment, inputs: dict[str, Any]) -> Iterator[None]:
    """Meanwhile each version among the inputs gets the features that it was released with."""
    tables = [inputs[pinned.name] for pinned in assignment.inputs if pinned.is_table]
    with ExitStack() as stack:
        for pinned in assignment.inputs:
            if not pinned.is_table and (files := files_in(pinned)).version:
                declared = _features_declared(assignment.root, assignment.run_id, pinned.asset)
                stack.enter_context(own_features(assignment.store, files, inputs[pinned.name], declared, tables))
        yield


@lru_cache(maxsize=16)
def _features_declared(root: Path, run_id: str, release: str) -> tuple[str, ...]:
    """The project file is read once in a run."""
    project = load_project(root)
    return project.settings.models[project.assets[release].declared_name].features
