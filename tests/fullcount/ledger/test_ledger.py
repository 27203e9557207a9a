import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine
from support.projects import DAY, daily_feed

from fullcount.ledger.tables import metadata
from fullcount.ledger.versioning import migrate


def test_the_migrations_give_the_same_schema_as_a_new_ledger_has(tmp_path):
    with create_engine(f"sqlite:///{tmp_path}/ledger.db").begin() as connection:
        migrate(connection)

        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.parametrize("command", ["status", "run"])
def test_a_ledger_newer_than_the_code_is_refused_and_left_alone(project, command):
    project.declare(feeds={"orders": daily_feed()})
    project.build()
    project.deliver(DAY, 1)
    with sqlite3.connect(project.root / ".fullcount/ledger.db") as ledger:
        ledger.execute("UPDATE alembic_version SET version_num = '9999'")

        ledger.commit()
        called = project.call(command)

        assert (called.status, "upgrade fullcount" in called.err) == (2, True)
        assert ledger.execute("SELECT count(*) FROM attempts").fetchone() == (0,)
