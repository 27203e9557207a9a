"""The tables that readers see: one view for each published table."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby

import duckdb
from sqlalchemy import select

from fullcount.destinations.table_query import table_query
from fullcount.edges.versions import Place, Versions
from fullcount.errors import FullcountError
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.marks import Freshness, freshness_of
from fullcount.ledger import tables
from fullcount.ledger.attempts import Heads, all_heads, served_at
from fullcount.partitions.timeline import Timeline
from fullcount.records import PARTITION_COLUMN
from fullcount.site import Site
from fullcount.store.sql import identifier, literal, parquet_scan
from fullcount.wording import label, listed

QUARANTINE, FRESHNESS, BEHIND = "_quarantine", "_freshness", "_behind"
QUARANTINE_COLUMNS = {
    "asset": "VARCHAR",
    "file": "VARCHAR",
    "line": "BIGINT",
    "column_name": "VARCHAR",
    "value": "VARCHAR",
    "cause": "VARCHAR",
    "record": "VARCHAR",
    PARTITION_COLUMN: "VARCHAR",
}


def view_names(site: Site) -> list[str]:
    return [*site.project.tables, QUARANTINE, FRESHNESS, BEHIND]


def view_queries(site: Site, names: Iterable[str]) -> dict[str, str]:
    """Return the query behind each named view, all from one reading of the ledger."""
    wanted = list(names)
    queries = {}
    for name, heads in all_heads(site.ledger, set(wanted) & set(site.project.tables)).items():
        pins = [pin for _, head in sorted(heads.items()) if (pin := head.served)]
        queries[name] = table_query(site.store, site.project.assets[name], pins)
    if BEHIND in wanted:
        queries[BEHIND] = _behind_query(site)
    if QUARANTINE in wanted:
        queries[QUARANTINE] = _quarantine_query(site)
    if FRESHNESS in wanted:
        queries[FRESHNESS] = _freshness_query(freshness_of(Lateness(site), site.project.assets))
    return queries


def past_view_queries(site: Site, names: Iterable[str], moment: datetime) -> dict[str, str]:
    """Return the query behind each named table, over what was published at that moment."""
    queries = {}
    for name, pins in served_at(site.ledger, set(names) & set(site.project.tables), moment.timestamp()).items():
        if gone := [pin.partition for pin in pins if not site.store.holds(pin.artifact)]:
            raise FullcountError(f"{label(name, listed(gone))} as of then is past the retention, and has been removed.")
        queries[name] = table_query(site.store, site.project.assets[name], pins)
    return queries


def create_views(connection: duckdb.DuckDBPyConnection, queries: dict[str, str]) -> dict[str, duckdb.Error]:
    """Create the views, and return the error of each whose files cannot be read. The others still work."""
    errors = {}
    for name, query in queries.items():
        try:
            connection.execute(f"CREATE VIEW {identifier(name)} AS {query}")
        except duckdb.Error as error:
            errors[name] = error
    return errors


def _quarantine_query(site: Site) -> str:
    heads, attempts = tables.heads, tables.attempts
    served = select(attempts.c.quarantine).join(heads, heads.c.served_id == attempts.c.id)
    with site.ledger.reading() as connection:
        names = list(connection.scalars(served.where(attempts.c.quarantine.is_not(None))))
    if names:
        return f"SELECT * FROM {parquet_scan(site.store.paths(names))}"
    return f"SELECT {', '.join(f'NULL::{kind} AS {name}' for name, kind in QUARANTINE_COLUMNS.items())} WHERE false"


def behind(site: Site, names: Iterable[str]) -> dict[str, dict[str, frozenset[Place]]]:
    versions = Versions(Timeline(site, reads_inboxes=False), Heads(site.ledger))
    return {name: found for name in names if (found := versions.behind(name))}


def _behind_query(site: Site) -> str:
    """One row for each partition and each upstream asset that has changed since it was built."""
    rows = []
    for name, found in behind(site, site.project.assets).items():
        for key, origins in found.items():
            for origin, changed in groupby(sorted(origins), lambda place: place.asset):
                keys = ", ".join(literal(place.partition) for place in changed)
                rows.append(f"({literal(name)}, {literal(key)}, {literal(origin)}, [{keys}])")
    values = ", ".join(rows) or "('', '', '', [''])"
    columns = f"asset, {PARTITION_COLUMN}, changed, changed_partitions"
    return f"SELECT * FROM (VALUES {values}) AS t({columns}) WHERE asset != ''"


def _freshness_query(assets: list[Freshness]) -> str:
    """`is_late` goes by the reader's clock, so the view turns late with nothing else running."""
    rows = []
    for item in assets:
        debt = item.awaited
        terms = (label(debt.asset, debt.partition), debt.due.isoformat(), debt.action) if debt else (None,) * 3
        rows.append(", ".join(literal(text) if text else "NULL" for text in (item.asset, item.newest, *terms)))
    values = ", ".join(f"({row})" for row in rows or [", ".join(["NULL"] * 5)])
    return (
        "SELECT asset::VARCHAR AS asset, coalesce(due::TIMESTAMPTZ <= now(), false) AS is_late, "
        "newest::VARCHAR AS newest_partition, awaited::VARCHAR AS waits_for, due::TIMESTAMPTZ AS due_at, "
        f"action::VARCHAR AS when_late FROM (VALUES {values}) AS t(asset, newest, awaited, due, action) "
        "WHERE asset IS NOT NULL"
    )
