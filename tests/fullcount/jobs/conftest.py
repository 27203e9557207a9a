import pytest
from support.jobs import job_project


@pytest.fixture(params=["command", "dataproc"])
def jobs(project, request):
    with job_project(project, request.param) as made:
        yield made


@pytest.fixture
def command(project):
    with job_project(project, "command") as made:
        yield made


@pytest.fixture
def dataproc(project):
    with job_project(project, "dataproc") as made:
        yield made
