"""Reach a database by its SQLAlchemy URL, with errors that say whether to try again and that show no password."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, NullPool, TableClause, create_engine, exc, make_url, table, types

from fullcount.errors import FullcountError, TransientError
from fullcount.project.base import expand_variables

POSTGRES, MYSQL, SQLITE = "postgresql", "mysql", "sqlite"
CONNECT_SECONDS = 15
_ALIASES = {"postgres": POSTGRES, "mariadb": MYSQL}
_DRIVERS = {"postgres": "postgresql+psycopg2", POSTGRES: "postgresql+psycopg2", MYSQL: "mysql+pymysql"}
_DRIVERS["mariadb"] = "mariadb+pymysql"
_EXTRAS = {POSTGRES: "postgres", MYSQL: "mysql"}
# MySQL's drivers call nearly every fault operational. These are of a lost, refused or killed connection, or a lock.
_PASSING_IN_MYSQL = {1040, 1053, 1205, 1213, 1317, 1927, 2002, 2003, 2006, 2013, 2055}
_LASTING = ("no such", "syntax error", "authentication failed", "does not exist", "permission denied", "readonly")
# The first that fits counts.
_FAMILIES: dict[type[types.TypeEngine[Any]], str] = {
    types.Boolean: "boolean",
    types.Integer: "integer",
    types.Float: "float",
    types.Numeric: "decimal",
    types.String: "text",
    types.DateTime: "timestamp",
    types.Date: "date",
    types.Time: "time",
}


def url_of(setting: str, root: Path) -> URL:
    """A file's path starts from the project."""
    try:
        url = make_url(expand_variables(setting))
    except (exc.ArgumentError, ValueError):
        raise FullcountError("The database's address is not a URL like postgresql://user:password@host/name.") from None
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    if family_of(url) == SQLITE and url.database and not url.database.startswith(("file:", ":memory:")):
        return url.set(database=str(root / Path(url.database).expanduser()))
    return url


def family_of(url: URL) -> str:
    return _ALIASES.get(url.get_backend_name(), url.get_backend_name())


def is_there(url: URL) -> bool:
    """To connect to SQLite would create its file."""
    return family_of(url) != SQLITE or bool(url.query.get("uri")) or Path(url.database or "").is_file()


def title_of(url: URL) -> str:
    """Name a database without its user and its options, which may hold secrets."""
    return URL.create(url.get_backend_name(), host=url.host, port=url.port, database=url.database).render_as_string()


def table_of(name: str, *columns: Any) -> TableClause:
    schema, _, own = name.rpartition(".")
    return table(own, *columns, schema=schema or None)


def type_family(kind: types.TypeEngine[Any]) -> str:
    """Name a column's type as the project file does, whatever its width."""
    if type(kind).__name__ == "TINYINT" and getattr(kind, "display_width", None) == 1:  # MySQL's BOOLEAN
        return "boolean"
    return next((name for base, name in _FAMILIES.items() if isinstance(kind, base)), type(kind).__name__.lower())


def engine_for(url: URL) -> Engine:
    """Call it within `reaching`."""
    waits = family_of(url) in (POSTGRES, MYSQL) and "connect_timeout" not in url.query
    return create_engine(
        url,
        poolclass=NullPool,
        hide_parameters=True,
        connect_args={"connect_timeout": CONNECT_SECONDS} if waits else {},
    )


@contextmanager
def reaching(url: URL) -> Iterator[None]:
    try:
        yield
    except (ImportError, exc.NoSuchModuleError) as error:
        extra = _EXTRAS.get(family_of(url))
        advice = f'Install fullcount with its extra: pip install ".[{extra}]"' if extra else "Install its driver."
        raise FullcountError(f"{title_of(url)}: {error}. {advice}") from None
    except Exception as error:
        # Every driver has errors of its own, with the names that Python's DB-API gives them.
        cause = getattr(error, "orig", None) or error
        names = {kind.__name__ for kind in type(cause).__mro__}
        if "Error" not in names and not isinstance(error, exc.SQLAlchemyError):
            raise
        message = " ".join(str(cause).split())
        for secret in filter(None, (url.password, *url.normalized_query.get("password", ()))):
            message = message.replace(secret, "***")
        is_passing = bool(names & {"OperationalError", "InterfaceError"}) and _may_pass(url, cause, message)
        raise (TransientError if is_passing else FullcountError)(f"{title_of(url)}: {message.rstrip('.')}.") from None


def _may_pass(url: URL, error: Exception, message: str) -> bool:
    if family_of(url) == MYSQL and error.args and error.args[0]:
        return error.args[0] in _PASSING_IN_MYSQL
    return not any(words in message for words in _LASTING)
