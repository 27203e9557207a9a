"""A registry behind a faulty proxy, and a small project that releases a model to it."""

import shutil
from functools import partial

import pytest
import yaml

from fullcount.workers.pool import Pool
from support.projects import WarmPool
from support.registries import EXAMPLE, Faults, mlflow_server


@pytest.fixture(scope="session")
def shared_server_port(tmp_path_factory):
    with mlflow_server(tmp_path_factory.mktemp("mlflow")) as port:
        yield port


@pytest.fixture
def server_port(shared_server_port):
    """A real MLflow server with an empty registry: a name that an earlier test has left behind would be drift."""
    from mlflow import MlflowClient

    client = MlflowClient(*[f"http://127.0.0.1:{shared_server_port}"] * 2)
    for model in client.search_registered_models():
        client.delete_registered_model(model.name)
    return shared_server_port


@pytest.fixture
def faults(server_port, monkeypatch):
    faults = Faults(server_port)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", faults.url)
    yield faults
    faults.proxy.shutdown()
    faults.proxy.server_close()


@pytest.fixture
def trips(project):
    """The small example project. Call it to declare it, with other settings for its model."""
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    example = yaml.safe_load((EXAMPLE / "fullcount.yaml").read_text())

    def declare(alpha=9, sections=None, **release):
        model = example["models"]["trip_time"] | {"params": {"alpha": alpha}, "release": release}
        project.declare(feeds=example["feeds"], models={"trip_time": model}, **sections or {})

    return declare


@pytest.fixture
def build(project):
    """Like `project.build`, with one worker for the whole test, which imports MLflow once."""
    pool = WarmPool(project.root, 1)
    yield partial(project.build, pool=pool)
    Pool.close(pool)
