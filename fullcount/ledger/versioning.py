"""Create a ledger, migrate an older one, and refuse a newer one."""

import importlib
import pkgutil
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select
from sqlalchemy.schema import CreateSchema

from fullcount.disk import locked
from fullcount.errors import UsageError
from fullcount.ledger.postgres import SCHEMA
from fullcount.ledger.tables import REVISION, metadata

if TYPE_CHECKING:
    from fullcount.ledger.database import Ledger

# Alembic's own table. It is read and stamped here because importing Alembic takes longer than `status`.
_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def bring_up_to_date(ledger: "Ledger") -> None:
    with ledger.reading() as connection:
        if _revision(connection) == REVISION:
            return
    url = ledger.engine.url
    is_sqlite = url.get_backend_name() == "sqlite"
    # SQLite does not wait for other connections when it changes its journal mode; it fails.
    with locked(Path(f"{url.database}.lock")) if is_sqlite else nullcontext():
        if is_sqlite:
            with ledger.reading() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with ledger.writing() as connection:
            found = _revision(connection)  # another process may have come first
            if found and found != REVISION:
                migrate(connection)
            elif not found:
                if not is_sqlite:
                    connection.execute(CreateSchema(SCHEMA, if_not_exists=True))
                all_tables().create_all(connection, checkfirst=False)
                stamp(connection, REVISION)


def stamp(connection: Connection, revision: str) -> None:
    _version.create(connection)
    connection.execute(_version.insert().values(version_num=revision))


def all_tables() -> MetaData:
    """Return the whole schema, which each module named `*tables` in this package adds to."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name.endswith("tables"):
            importlib.import_module(f"{__package__}.{module.name}")
    return metadata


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
