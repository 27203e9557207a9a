import pytest
from support.drops import Drop


@pytest.fixture
def drop(project):
    return Drop(project)
