"""Published data, for a team's own assets."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date

import duckdb
import pandas as pd
import pyarrow as pa
from dagster_duckdb import DuckDBResource
from pydantic import Field

from fullcount.destinations.table_query import table_query
from fullcount.destinations.warehouse import create_all_views
from fullcount.errors import FullcountError, UsageError, suggestion
from fullcount.ledger.attempts import heads_of
from fullcount.partitions.timeline import Timeline
from fullcount.records import Pin
from fullcount.site import Site, open_site
from fullcount.store.sql import OFFLINE, connect, literal
from fullcount.user_code.frames import to_frame
from fullcount.wording import label


class FullcountResource(DuckDBResource):
    """Reads what the ledger says is published, at the moment of asking."""

    project: str = Field(description="The folder that has fullcount.yaml.")
    database: str = Field(default=":memory:", description="A DuckDB file of your own, for the tables that you create.")

    @contextmanager
    def get_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """Yield a connection with a view of each published table. The views are never saved to `database`."""
        offline = {"autoinstall_known_extensions": OFFLINE["autoinstall_known_extensions"]}
        plain = DuckDBResource(database=self.database, connection_config=offline | self.connection_config)
        with open_site(self.project) as site, plain.get_connection() as connection, closing(connection):
            connection.execute(f"SET TimeZone = {literal(site.project.settings.timezone)}")
            create_all_views(site, connection, are_temporary=self.database != ":memory:")
            yield connection

    def read(self, asset: str, partition: str | date | None = None) -> pd.DataFrame:
        """Return one partition of a table, or all that is published of it.

        A partition that was skipped has no rows. One that is not published yet raises FullcountError.
        """
        key = None if partition is None else str(partition)  # a date stands for its key
        with open_site(self.project) as site, connect(site.project.settings.timezone) as connection:
            if asset not in site.project.tables:
                raise UsageError(f"`{asset}` is not a table. {suggestion(asset, site.project.tables)}")
            table: pa.Table = connection.sql(_query(site, asset, key)).to_arrow_table()
        return to_frame(table)


def _query(site: Site, name: str, partition: str | None) -> str:
    asset, heads = site.project.assets[name], heads_of(site.ledger, name)
    served: list[Pin] = [pin for _, head in sorted(heads.items()) if (pin := head.served)]
    if partition is None and asset.cadence:
        return table_query(site.store, asset, served)
    head = heads.get(key := Timeline(site).key(name, partition))
    if head and head.served:
        return table_query(site.store, asset, [head.served])
    if head and head.is_absent_for_good:
        return f"FROM ({table_query(site.store, asset, served[-1:])}) LIMIT 0"
    raise FullcountError(
        f"{label(name, key)} is not published: it is {head.status if head else 'missing'}. "
        f"See `fullcount explain {label(name, key)}`."
    )
