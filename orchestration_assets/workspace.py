"""What `workspace.yaml` and `fullcount dev` load: the project at FULLCOUNT_PROJECT, or else the demo."""

import os
from pathlib import Path

import dagster as dg

from fullcount.disk import locked
from fullcount.project.loader import FILE_NAME, PROJECT_VARIABLE
from orchestration_assets import build_definitions
from orchestration_assets.demo import create_demo

_DEMO_FOLDER = Path("demo")


@dg.definitions
def defs() -> dg.Definitions:
    path = os.environ.get(PROJECT_VARIABLE)
    if not path:
        with locked(Path(".demo.lock")):  # the UI and the daemon may both be loading
            if not (_DEMO_FOLDER / FILE_NAME).exists():
                create_demo(_DEMO_FOLDER)
    # Tasks already run in worker processes, so a process for the step would only add its start-up.
    return dg.Definitions.merge(
        build_definitions(path or _DEMO_FOLDER), dg.Definitions(executor=dg.in_process_executor)
    )
