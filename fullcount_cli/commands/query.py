import json
import math
from datetime import date, time
from decimal import Decimal
from typing import Annotated, Any

import typer

from fullcount_cli.output import LOOK, Json, complain, print_table

PANEL = LOOK
_MOST_SHOWN = 1000
_BATCH = 10_000


def command(
    sql: Annotated[str, typer.Argument(metavar="SQL", help="A DuckDB query. Each table has the column _partition.")],
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Read what was published then.")] = None,
    as_json: Json = False,
) -> None:
    """Read published data with SQL."""
    from fullcount.destinations.query import moment_of, notes_on, query
    from fullcount.site import open_site

    with open_site() as site, query(site, sql, moment_of(as_of, site) if as_of else None) as cursor:
        for note in [] if as_of else notes_on(site, sql):
            complain(note)
        names = [column[0] for column in cursor.description]
        if as_json:
            _print_objects(_distinct(names), cursor)
            return
        rows = cursor.fetchmany(_MOST_SHOWN + 1)
        numeric = {at for row in rows for at, value in enumerate(row) if isinstance(value, int | float | Decimal)}
        print_table(
            names,
            [["NULL" if value is None else value for value in row] for row in rows[:_MOST_SHOWN]],
            numeric,
        )
        if len(rows) > _MOST_SHOWN:
            complain(f"These are the first {_MOST_SHOWN:,} rows. --json gives all.")


def _print_objects(names: list[str], cursor: Any) -> None:
    keys, opening = [json.dumps(name) for name in names], "["
    while rows := cursor.fetchmany(_BATCH):
        objects = (", ".join(f"{key}: {_json(value)}" for key, value in zip(keys, row, strict=True)) for row in rows)
        print(opening, ",\n".join(f"{{{fields}}}" for fields in objects), sep="", end="")
        opening = ",\n"
    print("[]" if opening == "[" else "]")


def _json(value: Any) -> str:
    """`json` would round a decimal to a float, and write NaN, which is not JSON."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_json, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(_plain(key))}: {_json(item)}' for key, item in value.items())}}}"
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(str(value))
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> str:
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _distinct(names: list[str]) -> list[str]:
    """An object cannot have a key twice, and no column may be lost."""
    return [f"{name}_{names[:at].count(name)}" if name in names[:at] else name for at, name in enumerate(names)]
