"""A scratch project, driven as a user drives one."""

import io
import json
import os
import subprocess
import sys
import uuid
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from unittest import mock

import yaml
from dagster import Definitions

from fullcount.ledger.attempts import attempts_where
from fullcount.ledger.tables import attempts
from fullcount.site import open_site
from fullcount.workers.pool import Pool
from fullcount_cli.main import main
from fullcount_cli.running import request_of
from orchestration_assets import build_definitions
from orchestration_assets.engine.build import open_build

REPOSITORY = Path(__file__).parents[2]
COMMAND = [sys.executable, "-P", "-m", "fullcount_cli"]
DAY = "2025-03-05"
NO_DEADLINE = {"fresh_by": None}  # for a feed whose days are long past
_validated = set()
_FORGET = """
import pathlib, sys, fullcount.user_code.loader as loader
loader.forget_modules(pathlib.Path({root!r}))
sys.path[:] = [entry for entry in sys.path if entry != {root!r}]
"""


def days(count, first="2025-03-03"):
    """Consecutive days; by default from a Monday."""
    return [str(date.fromisoformat(first) + timedelta(offset)) for offset in range(count)]


def rows_csv(count, tag=""):
    return "id,n\n" + "".join(f"{tag}-{number},{number}\n" for number in range(count))


def daily_feed(name="orders", **settings):
    columns = {"id": "text", "n": "integer"}
    return {"files": f"inbox/{name}_{{date:%Y-%m-%d}}.*", "every": "day", "columns": columns} | NO_DEADLINE | settings


@dataclass
class Called:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


class WarmPool(Pool):
    """Outlives each build, which saves a second of imports for each."""

    def close(self):
        pass

    def move_to(self, root):
        """Serve another project. For a pool with one worker."""
        self.submit(partial(exec, _FORGET.format(root=str(self._root)), {}), 60).result()
        self._root = root


@dataclass
class ScratchProject:
    root: Path
    warm_pool: Pool

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def declare(self, **sections):
        self.write("fullcount.yaml", yaml.safe_dump({"name": "scratch", **sections}, sort_keys=False))

    def deliver(self, day, content, feed="orders", suffix="csv"):
        """Deliver a file for `daily_feed`: its text, or a number of rows."""
        return self.write(
            f"inbox/{feed}_{day}.{suffix}", rows_csv(content, day) if isinstance(content, int) else content
        )

    def call(self, *arguments):
        """Run the command in this process. `run` goes through real Dagster, and takes about two seconds."""
        out, err = io.StringIO(), io.StringIO()
        with mock.patch.dict(os.environ, FULLCOUNT_PROJECT=str(self.root)), redirect_stdout(out), redirect_stderr(err):
            try:
                main([str(argument) for argument in arguments])
            except SystemExit as stop:
                status = stop.code or 0
        return Called(status, out.getvalue(), err.getvalue())

    def json(self, *arguments):
        called = self.call(*arguments, "--json")
        assert called.out, called.err
        return json.loads(called.out)

    def spawn(self, *arguments, **options):
        """Start the command as a process of its own."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
        return subprocess.Popen([*COMMAND, *map(str, arguments)], cwd=self.root, **options)

    def build(self, *assets, first=None, last=None, force=False, pool=None):
        """Run the product's own loop, and prove that Dagster could have. Return the counts that are not zero."""
        self.validate_definitions()
        with open_site(self.root) as site:
            # A warm worker keeps the user's modules, and may have been started before S3's variables were set.
            needs_own = site.project.settings.shared or any(self.root.rglob("*.py"))
            pool = pool or (None if needs_own else self.warm_pool)
            request = request_of(site.project, list(assets), first, last, force)
            with open_build(site, request, str(uuid.uuid4()), pool) as build:
                build.run(list(request.assets))
        return {name: {what: n for what, n in counts.items() if n} for name, counts in build.counts.items()}

    def validate_definitions(self):
        """Have Dagster resolve the project's assets, checks, jobs and sensors, once for each project file."""
        text = (self.root / "fullcount.yaml").read_text()
        if text not in _validated:
            Definitions.validate_loadable(build_definitions(self.root))
            _validated.add(text)

    def query(self, sql):
        return [tuple(row.values()) for row in self.json("query", sql)]

    def standing(self, asset, partition=None):
        return next(row for row in self.json("status", asset) if row["partition"] == partition)

    def states(self, asset):
        """The state of each partition that is not missing."""
        return {row["partition"]: row["state"] for row in self.json("status", asset) if row["state"] != "missing"}

    def reasons(self, asset, partition=None):
        return " ".join(self.standing(asset, partition)["reasons"])

    def served(self, asset):
        return dict(self.query(f"SELECT _partition, count(*) FROM {asset} GROUP BY 1"))

    def attempts(self, asset):
        with open_site(self.root) as site:
            return attempts_where(site.ledger, attempts.c.asset == asset)
