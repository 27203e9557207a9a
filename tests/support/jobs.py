"""A project whose dataset `copy` is made by the scripted job, on either runner."""

import json
import threading
from contextlib import contextmanager

from fullcount.jobs.journal import JOB_BRANCH
from fullcount.ledger.decisions import decisions_on
from fullcount.site import open_site
from support import scripted_job
from support.dataproc_mock import DataprocMock
from support.processes import eventually
from support.projects import DAY, daily_feed

NO_ADDRESSES = {"error": "IP space of 'subnetworks/a' is exhausted."}
QUOTA = {"error": "Quota exceeded for quota metric 'Batch operations'"}
BROKEN = {"error": "AnalysisException: no column named m"}
PLACES = ["{inputs.orders}", "{output}", "{report}"]


class JobProject:
    def __init__(self, project, mock=None):
        self.project, self.mock, self.shared = project, mock, None
        self.control = project.write("control/started", "").parent
        self.script()
        self.declare()
        project.deliver(DAY, 3)

    def declare(self, job=(), others=(), **dataset):
        arguments = [str(self.control), "{target}", *PLACES]
        runner = {"command": ["{python}", "-IS", scripted_job.__file__, *arguments]}
        job = {"targets": ["a", "b"], "retry": {"backoff": "0.01s"}, "poll": "0.02s"} | dict(job)
        if self.mock:
            batch = {
                "pyspark_batch": {"main_python_file_uri": "gs://code/copy.py", "args": arguments},
                "environment_config": {"execution_config": {"subnetwork_uri": "{target}"}},
            }
            service = {"project": "shop", "region": "europe-west1", "endpoint": self.mock.endpoint}
            service |= {"credentials": "anonymous", "staging": "staging #1 100%", "batch": batch}
            runner = {"dataproc": service | job.pop("dataproc", {})}
        copy = {"inputs": ["orders"], "retry": {"backoff": "0s"}, "job": runner | job} | dataset
        datasets = {"copy": copy, **dict(others)}
        self.project.declare(feeds={"orders": daily_feed()}, datasets=datasets, workers=1, shared=self.shared)

    def script(self, *steps):
        """Say what each job that starts is to do, from the first on. Those beyond the script succeed."""
        (self.control / "script").write_text(json.dumps(steps))

    def hold(self):
        (self.control / "hold").touch()

    def release(self):
        (self.control / "hold").unlink(missing_ok=True)

    @property
    def started(self):
        """The target of each job that really started."""
        return (self.control / "started").read_text().split()

    @property
    def processes(self):
        """The ids of the newest command and of its supervisor."""
        return [int(word) for word in (self.control / "processes").read_text().split()]

    @property
    def branches(self):
        with open_site(self.project.root) as site:
            found = decisions_on(site.ledger, "copy", [JOB_BRANCH])
        return [tuple(decision.details[name] for name in ("target", "class", "branch")) for decision in found]

    @property
    def reasons(self):
        return self.project.reasons("copy", DAY)

    def build(self, **options):
        return self.project.build(**options)["copy"]

    def spawn_until_started(self, count=1):
        process = self.project.spawn("run")
        eventually(lambda: len(self.started) == count or process.poll() is not None)
        assert process.poll() is None, process.communicate()[0]
        return process

    @contextmanager
    def when(self, condition, action):
        """Do something from the side while the block builds."""
        thread = threading.Thread(target=lambda: eventually(condition) and action(), daemon=True)
        thread.start()
        yield
        thread.join()


@contextmanager
def job_project(project, runner):
    mock = (
        DataprocMock(lambda batch: scripted_job.start(*batch["pysparkBatch"]["args"])) if runner == "dataproc" else None
    )
    made = JobProject(project, mock)
    try:
        yield made
    finally:
        made.release()
        if mock:
            mock.close()
