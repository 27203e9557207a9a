"""Create a ledger, migrate an older one, and refuse a newer one."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select
from sqlalchemy.schema import CreateSchema

from fullcount.errors import UsageError
from fullcount.ledger.postgres import SCHEMA
from fullcount.ledger.tables import REVISION, metadata

# Alembic's own table. It is read and stamped here because importing Alembic takes longer than `status`.
_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def is_up_to_date(connection: Connection) -> bool:
    return _revision(connection) == REVISION


def bring_up_to_date(connection: Connection) -> None:
    """Call it under the write lock. Another process may have come first."""
    found = _revision(connection)
    if found and found != REVISION:
        migrate(connection)
    elif not found:
        if connection.dialect.name != "sqlite":
            connection.execute(CreateSchema(SCHEMA, if_not_exists=True))
        metadata.create_all(connection, checkfirst=False)
        stamp(connection, REVISION)


def stamp(connection: Connection, revision: str) -> None:
    _version.create(connection)
    connection.execute(_version.insert().values(version_num=revision))


def migrate(connection: Connection, revision: str = REVISION) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(settings, revision)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_version.name):
        return None
    found: str = connection.execute(select(_version.c.version_num)).scalar_one()
    if found > REVISION:
        raise UsageError(
            f"The ledger has format {found}, and this fullcount knows formats up to {REVISION}. "
            "A newer release wrote it: upgrade fullcount. Nothing was changed."
        )
    return found
