"""Run a reader's query over what the ledger says is published."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import duckdb

from fullcount.destinations.views import behind, create_views, past_view_queries, view_names, view_queries
from fullcount.edges.versions import rests_on_older
from fullcount.errors import FullcountError, UsageError
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.marks import stale_notes
from fullcount.freshness.schedule import promised
from fullcount.site import Site
from fullcount.store.sql import connect
from fullcount.wording import label, listed

_CATALOG_WORDS = ("show", "describe", "information_schema", "duckdb_")


def moment_of(text: str, site: Site) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(f"`{text}` is not a time. Write it like 2025-03-05T07:00, in the project's zone.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=site.project.zone)


def notes_on(site: Site, sql: str) -> list[str]:
    """Return a sentence for each table in the query that is late or behind its inputs."""
    words = set(re.findall(r"\w+", sql.lower()))
    names = [name for name in site.project.tables if name.lower() in words]
    notes = stale_notes(Lateness(site), names) if names and promised(site.project) else []
    for name, found in behind(site, names).items():
        notes.append(f"{label(name, listed(list(found), 3))} {rests_on_older(set().union(*found.values()))}")
    return notes


@contextmanager
def query(site: Site, sql: str, as_of: datetime | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a cursor on the result."""
    text = sql.lower()
    # A view costs time for each of its files, so only those that may be meant are made.
    names = [name for name in view_names(site) if name.lower() in text]
    names = view_names(site) if not names and any(word in text for word in _CATALOG_WORDS) else names
    queries = past_view_queries(site, names, as_of) if as_of else view_queries(site, names)
    with connect(site.project.settings.timezone) as connection:
        for name, error in create_views(connection, queries).items():
            raise FullcountError(f"The stored data of {name} cannot be read: {error}. `fullcount run` rebuilds it.")
        try:
            if not connection.extract_statements(sql):
                raise UsageError("The query is empty.")
            yield connection.execute(sql)
        except duckdb.CatalogException as error:
            raise UsageError(f"{str(error).splitlines()[0]} The tables are: {', '.join(view_names(site))}.") from None
        except duckdb.IOException as error:
            raise FullcountError(f"{error}. If that is a file of the store, `fullcount run` rebuilds it.") from None
        except duckdb.Error as error:
            if "`fullcount run`" in str(error):  # raised by one of our views
                raise FullcountError(str(error).partition("Error: ")[2]) from None
            raise UsageError(str(error)) from None
