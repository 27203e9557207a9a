import os
import signal
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from support.projects import ScratchProject, WarmPool

from fullcount.workers.pool import Pool

pytest_plugins = ["support.alert_fixtures", "support.churn", "support.database_fixtures", "support.release_fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A background job starts with Ctrl-C ignored. Tests send it to their processes, which would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Without credentials, boto3 would ask a cloud machine's metadata service. No test may reach beyond loopback.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in ("FULLCOUNT_PROJECT", "DAGSTER_HOME", "MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def warm_pool(tmp_path_factory):
    pool = WarmPool(tmp_path_factory.mktemp("workers"), 2, ["orchestration_assets.datasets.task"])
    yield pool
    Pool.close(pool)


@pytest.fixture
def project(tmp_path, warm_pool):
    return ScratchProject(tmp_path, warm_pool)


@pytest.fixture(scope="session")
def cluster():
    from support.cluster import start_cluster

    with start_cluster() as started, mock.patch.dict(os.environ, started.environment):
        yield started
