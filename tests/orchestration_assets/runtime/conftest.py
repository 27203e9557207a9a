import dagster as dg
import pytest
from support.in_dagster import Team

from orchestration_assets.engine import build


@pytest.fixture
def team(project, monkeypatch):
    """On an instance that has none of our storage classes. Projects without Python code share their workers."""
    fresh_pool = build.pool_for
    monkeypatch.setattr(
        build, "pool_for", lambda site: fresh_pool(site) if any(project.root.rglob("*.py")) else project.warm_pool
    )
    with dg.DagsterInstance.ephemeral() as instance:
        yield Team(project, instance)
