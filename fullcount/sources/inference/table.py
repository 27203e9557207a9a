"""Work out a feed's settings from a table in a database."""

from datetime import date
from typing import Any

import sqlalchemy as sa

from fullcount.errors import UsageError, suggestion
from fullcount.outside.databases import SQLITE, engine_for, family_of, reaching, table_of, title_of, type_family
from fullcount.project.columns import ColumnType
from fullcount.records import PARTITION_COLUMN
from fullcount.sources.fetching.snapshot import require_database
from fullcount.sources.inference.labels import mentions
from fullcount.sources.inference.trial import BOOKKEEPING

_TIMES = (ColumnType.DATE, ColumnType.TIMESTAMP)
_MOST_SCALE = 30
# Such a date says nothing of when the row was made, so new rows would go to old partitions.
_OF_OTHER_TIMES = BOOKKEEPING | {"birth", "born", "dob", "due", "expires", "expiry", "until", "end", "last", "changed"}


def feed_of_table(url: sa.URL, name: str) -> dict[str, Any]:
    """Return the settings as the project file spells them, without `database`."""
    schema, _, own = name.rpartition(".")
    require_database(url)
    with reaching(url), engine_for(url).connect() as connection:
        inspector = sa.inspect(connection)
        if not inspector.has_table(own, schema or None):
            known = [*inspector.get_table_names(schema or None), *inspector.get_view_names(schema or None)]
            raise UsageError(f"{title_of(url)} has no table `{name}`. {suggestion(own, known)}")
        found = [one for one in inspector.get_columns(own, schema or None) if one["name"] != PARTITION_COLUMN]
        table = table_of(name, *(sa.column(one["name"]) for one in found))
        columns = {one["name"]: _declared(one["type"]) for one in found}
        if family_of(url) == SQLITE:
            texts = (column for column, kind in columns.items() if kind == ColumnType.TEXT)
            columns |= {column: _type_of_text(connection, table.c[column]) for column in texts}
        dated = (column for column, kind in columns.items() if kind in _TIMES and not mentions(column, _OF_OTHER_TIMES))
        schedule = next(filter(None, (_schedule(connection, table.c[column]) for column in dated)), {})
        key = inspector.get_pk_constraint(own, schema or None)["constrained_columns"]
    return {"table": name, **schedule, **({"key": key} if key else {}), "columns": columns}


def _declared(kind: sa.types.TypeEngine[Any]) -> Any:
    """What has no type of ours arrives as the database's own text."""
    family = type_family(kind)
    if family == ColumnType.DECIMAL and (scale := getattr(kind, "scale", None)) is not None:
        return {"type": family, "scale": scale} if 0 <= scale <= _MOST_SCALE else ColumnType.TEXT.value
    return family if family in list(ColumnType) else ColumnType.TEXT.value


def _type_of_text(connection: sa.Connection, column: sa.ColumnClause[Any]) -> str:
    """SQLite has no types for times."""
    is_time = column.like("____-__-__%") & sa.func.date(column).is_not(None)
    are_times, longest = connection.execute(
        sa.select(sa.func.min(is_time), sa.func.max(sa.func.length(column))).where(column.is_not(None))
    ).one()
    return (ColumnType.TEXT if not are_times else _TIMES[longest > len("2001-02-03")]).value


def _schedule(connection: sa.Connection, column: sa.ColumnClause[Any]) -> dict[str, Any]:
    """Return nothing if some rows have no date, since those would be in no partition."""
    day = sa.func.date(column) if connection.dialect.name == SQLITE else sa.cast(column, sa.Date)
    groups = connection.scalars(sa.select(day).distinct()).all()
    try:
        days = sorted(date.fromisoformat(str(one)) for one in groups)
    except ValueError:
        return {}
    if not days:
        return {}
    first, last = days[0], days[-1]
    is_daily = 2 * len(days) > (last - first).days
    months = (last.year - first.year) * 12 + last.month - first.month + 1
    has_gaps = len(days) <= (last - first).days if is_daily else len({one.replace(day=1) for one in days}) < months
    return {
        "date_column": column.name,
        "every": "day" if is_daily else "month",
        "start": str(first if is_daily else first.replace(day=1)),
    } | ({"min_rows": 0} if has_gaps else {})
