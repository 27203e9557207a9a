import pytest

from fullcount.errors import UsageError
from fullcount.project.loader import load_project

SERVICE = {"project": "p", "region": "r", "credentials": "application_default", "staging": "gs://b/s", "batch": {}}


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"targets": ["a"]}, "exactly one of `command` and `dataproc`"),
        ({"command": "python job.py | tee log"}, "must be a list"),
        ({"command": ["run", "{ouput}"]}, "Did you mean `output`"),
        ({"command": ["run", {"output": None}]}, "Put it in quotes"),
        ({"command": ["{target.queue}"], "targets": [{"name": "a", "queue": "q"}, "b"]}, "for every target"),
        ({"command": ["run"], "targets": ["a", "a"]}, "a name of its own"),
        ({"command": ["run"], "targets": [{"queue": "q"}]}, "needs a `name`"),
        ({"command": ["run"], "errors": {"capacity": "full|"}}, "would match every error"),
        ({"command": ["run"], "errors": {"capacity": "(full"}}, "not a regular expression"),
        ({"dataproc": SERVICE, "targets": ["a", "b"]}, "Every target would get the same batch"),
        ({"dataproc": SERVICE | {"staging": "/mnt/staging"}}, "gs://bucket/folder"),
        ({"dataproc": SERVICE | {"endpoint": "http://127.0.0.1:1"}}, "not sent over plain HTTP"),
        ({"dataproc": SERVICE | {"credentials": "anonymous"}}, "is for an emulator"),
        ({"dataproc": SERVICE | {"batch": {"labels": {"target": None}}}}, "in quotes"),
        ({"dataproc": {name: SERVICE[name] for name in SERVICE if name != "credentials"}}, "`credentials` is missing"),
    ],
)
def test_a_wrong_job_is_refused_with_its_line_before_anything_runs(project, job, message):
    project.declare(datasets={"totals": {"job": job}})

    with pytest.raises(UsageError, match=r"fullcount\.yaml line \d+, datasets\.totals\.job") as refusal:
        load_project(project.root)

    assert message in str(refusal.value)
