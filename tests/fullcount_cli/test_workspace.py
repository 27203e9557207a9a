import os
import subprocess
import sys

from support.projects import REPOSITORY, daily_feed

WORKSPACE = REPOSITORY / "workspace.yaml"


def test_the_workspace_loads_the_named_project_and_refuses_a_mistyped_path(project):
    project.declare(feeds={"orders": daily_feed()})

    def validate(path):
        command = [sys.executable, "-m", "dagster", "definitions", "validate", "-w", WORKSPACE]
        return subprocess.run(
            command, env=os.environ | {"FULLCOUNT_PROJECT": str(path)}, capture_output=True, text=True
        )

    assert validate(project.root).returncode == 0
    mistyped = validate(project.root / "typo")
    assert mistyped.returncode != 0
    assert "There is no fullcount.yaml in" in mistyped.stdout + mistyped.stderr
