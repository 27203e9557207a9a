import pytest

SERVERS = [pytest.param(family, marks=pytest.mark.cluster) for family in ("postgresql", "mariadb")]


@pytest.fixture(scope="session")
def mariadb():
    from support.databases import start_mariadb

    with start_mariadb() as started:
        yield started


@pytest.fixture(params=["sqlite", *SERVERS])
def database(request, tmp_path_factory):
    """An empty one. For some families only, parametrize it indirectly."""
    from support.databases import Database

    if request.param == "sqlite":
        return Database("sqlite", f"sqlite:///{tmp_path_factory.mktemp('database')}/shop.db")
    if request.param == "mariadb":
        return request.getfixturevalue("mariadb").another()
    server = request.getfixturevalue("cluster").postgres
    return Database("postgresql", server.url(), server).another()
