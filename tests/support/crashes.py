"""A seeded campaign of `kill -9` against a real project, with a reader at work all the while.

    python -m support.crashes KILLS [SEED]      (from tests/)

Each delivery of a day has a version on every row, and its own number of rows. So a reader can tell a partition
that is partial, doubled, mixed or older than one that it has seen.
"""

import gc
import importlib
import os
import pkgutil
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import duckdb

from fullcount.destinations.query import query
from fullcount.ledger.attempts import all_heads
from fullcount.project.loader import load_project
from fullcount.site import open_site
from fullcount.workers import brood, process
from orchestration_assets.runtime.home import open_instance
from support.projects import ScratchProject, daily_feed, days

DAYS = days(24)
MODEL = """\
from sklearn.dummy import DummyRegressor

def train(rows):
    return DummyRegressor().fit(rows[["n"]], rows["version"])

def evaluate(model, rows):
    return {"rows": len(rows)}
"""
PROJECT = {
    "retention": "20s",
    "feeds": {
        "orders": daily_feed(columns={"id": "text", "n": "integer", "version": "integer"}, key=["id"], end=DAYS[-1])
    },
    "datasets": {"copy": {"sql": "FROM orders", "inputs": ["orders"], "rows": "equal"}},
    "models": {
        "guess": {
            "input": "copy",
            "features": ["n"],
            "target": "version",
            "train": {"python": "model.py:train"},
            "evaluate": {"python": "model.py:evaluate", "window": 2},
            "release": {"keep": 1, "late_writes": "0s"},
        }
    },
}
# What is run, how often it is chosen, and the files whose change shows that its real work has begun.
PHASES = {
    "loading and publishing": (["run", "orders", "copy"], 60, "store"),
    "releasing": (["run", "guess_release"], 25, "mlflow*"),
    "clean-up": (["gc"], 25, "store"),
}
SUMMARY = "SELECT _partition, min(version), max(version), count(*), count(DISTINCT id) FROM {} GROUP BY 1"


def rows_of(version):
    return 2000 + version


def forked(work):
    """Do the work in a process of its own, and return its id."""
    if pid := os.fork():
        return pid
    status = 70
    try:
        status = work()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)


def status_of(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


class ForkedWorkers:
    """Stands where the workers' interpreter is started, and forks instead. Kills then fall on work, not on imports."""

    def __init__(self, command, **_):
        lifeline, end = os.pipe()

        def work():
            os.setsid()
            os.dup2(lifeline, 0)
            kept = {0, 1, 2, *map(int, command[5:])}
            for descriptor in set(range(256)) - kept:
                os.closerange(descriptor, descriptor + 1)
            sys.stdout = sys.stderr = sys.__stderr__
            process.main(*command[4:])

        self._pid, self.stdin = forked(work), os.fdopen(end, "wb")

    def kill(self):
        pass  # closing the pipe ends them

    def wait(self):
        pass


def import_once():
    for package in ("orchestration_assets", "fullcount.releases.registry"):
        for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
            if not module.name.endswith("celery_app"):
                importlib.import_module(module.name)
    for module in (
        "mlflow.pyfunc",
        "mlflow.store.model_registry.sqlalchemy_store",
        "mlflow.store.tracking.sqlalchemy_store",
    ):
        importlib.import_module(module)
    brood.subprocess = SimpleNamespace(Popen=ForkedWorkers, PIPE=None)
    gc.freeze()


class Campaign:
    def __init__(self, root, seed):
        self.project, self.chance = ScratchProject(root, None), random.Random(seed)
        self.versions = dict.fromkeys(DAYS, 0)
        self.kills, self.seconds, self.recoveries = Counter(), {}, 0
        self.project.write("model.py", MODEL)
        self.project.declare(**PROJECT)

    def run(self, kills):
        self.deliver(DAYS)
        self.recover()
        reader = forked(self.read)
        try:
            while self.kills.total() < kills:
                unseen = [phase for phase in PHASES if not self.kills[phase]]
                phase = unseen[0] if unseen else self.chance.choices(list(PHASES), [p[1] for p in PHASES.values()])[0]
                if self.strike(phase) and self.kills.total() % 25 == 0:
                    self.recover()
            self.recover()
        finally:
            self.project.write("stop", "")
            assert status_of(reader) == 0, "the reader saw something wrong"
        reads = (self.project.root / "reads").read_text()
        return f"{dict(self.kills)} kills, {self.recoveries} recoveries checked, {reads} reads"

    def deliver(self, keys):
        for day in keys:
            version = self.versions[day] = self.versions[day] + 1
            rows = "".join(f"{day}-{n},{n},{version}\n" for n in range(rows_of(version)))
            self.project.deliver(day, f"id,n,version\n{rows}")

    def call(self, *arguments):
        def work():
            called = self.project.call(*arguments)
            print(called.text, file=sys.stderr) if called.status else None
            return called.status

        return forked(work)

    def strike(self, phase):
        """Start a command and kill it. Return whether it was still running by then."""
        arguments, _, sign = PHASES[phase]
        self.deliver(self.chance.sample(DAYS[:-2], 8 if phase != "releasing" else 1))
        if phase == "releasing":
            assert status_of(self.call("run", "+guess_gates")) == 0
        elif phase == "clean-up":
            for number in range(300):  # what a crashed run leaves, long ago
                os.utime(self.project.write(f".fullcount/store/{number:064x}.parquet", "x"), (0, 0))
        before, pid = self.changes(sign), self.call(*arguments)
        ended = (0, 0)
        if self.chance.random() < 0.85:  # the rest fall into the start-up
            while self.changes(sign) == before and not (ended := os.waitpid(pid, os.WNOHANG))[0]:
                time.sleep(0.005)
        began = time.monotonic()
        deadline = began + self.chance.uniform(0, self.seconds.get(phase, 1))
        while not ended[0] and time.monotonic() < deadline:
            time.sleep(0.003)
            ended = os.waitpid(pid, os.WNOHANG)
        if not ended[0]:
            os.kill(pid, signal.SIGKILL)
            ended = os.waitpid(pid, 0)
        if os.waitstatus_to_exitcode(ended[1]) != -signal.SIGKILL:
            assert ended[1] == 0, f"{arguments} failed after a crash"
            self.seconds[phase] = time.monotonic() - began  # so that kills cover the whole of it
            return False
        self.seconds[phase] = self.seconds.get(phase, 1) * 1.1
        self.kills[phase] += 1
        assert status_of(forked(self.check_store)) == 0
        return True

    def changes(self, sign):
        return [path.stat().st_mtime_ns for path in (self.project.root / ".fullcount").glob(sign) if path.exists()]

    def check_store(self):
        with open_site(self.project.root) as site:
            heads = all_heads(site.ledger, site.project.assets)
            assert all(site.store.verify(head.served_artifact) for each in heads.values() for head in each.values())
        return 0

    def recover(self):
        assert status_of(self.call("run")) == 0, "one plain run must recover"
        assert status_of(forked(self.check_recovered)) == 0
        self.recoveries += 1

    def check_recovered(self):
        from mlflow import MlflowClient

        project, state = self.project, self.project.root / ".fullcount"
        whole = sorted((day, v, v, rows_of(v), rows_of(v)) for day, v in self.versions.items())
        assert sorted(project.query(SUMMARY.format("copy"))) == whole
        with duckdb.connect(state / "warehouse.duckdb", read_only=True) as warehouse:
            assert sorted(warehouse.execute(SUMMARY.format("copy")).fetchall()) == whole
        with open_instance(load_project(project.root)) as instance:
            assert all(run.is_finished for run in instance.get_runs())
        assert project.json("reconcile") == []
        champion = MlflowClient(f"sqlite:///{state}/mlflow.db").get_model_version_by_alias("guess", "champion")
        assert project.attempts("guess")[-1].result.artifact.digest in champion.tags.values()
        return 0

    def read(self):
        newest, reads = {}, 0
        while not (self.project.root / "stop").exists():
            for table in ("orders", "copy"):
                with open_site(self.project.root) as site, query(site, SUMMARY.format(table)) as cursor:
                    partitions = cursor.fetchall()
                assert len(partitions) == len(DAYS)
                for day, oldest, version, rows, distinct in partitions:
                    assert (oldest, rows, distinct) == (version, rows_of(version), rows_of(version))
                    assert version >= newest.get((table, day), 0)
                    newest[table, day] = version
                reads += 1
            time.sleep(0.3)
        self.project.write("reads", str(reads))
        return 0


if __name__ == "__main__":
    import_once()
    with tempfile.TemporaryDirectory() as folder:
        print(Campaign(Path(folder), int((sys.argv[2:] or [0])[0])).run(int(sys.argv[1])))
