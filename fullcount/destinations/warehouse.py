"""A DuckDB file of views over published data, for any client."""

from typing import TYPE_CHECKING

from fullcount.digests import digest_of
from fullcount.disk import locked, replacing, says
from fullcount.freshness.schedule import promised
from fullcount.ledger.attempts import newest_attempt_id
from fullcount.site import Site

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

WAREHOUSE = "warehouse.duckdb"
_FOR_ANY_CLIENT = {"storage_compatibility_version": "v1.0.0"}  # by default, only a DuckDB as new could open it


def refresh_warehouse(site: Site) -> None:
    state = site.project.state_folder
    marker = state / "warehouse.version"
    # The ledger is read under the lock, so a slow refresh cannot put back an older state.
    with locked(state / "warehouse.lock"):
        declared = {
            name: [repr(asset.columns), repr(asset.inputs), repr(asset.spec.fresh_by), asset.spec.when_late]
            for name, asset in site.project.assets.items()
        }
        version = digest_of(
            [
                newest_attempt_id(site.ledger),
                str(state),
                site.project.settings.timezone,
                declared,
                promised(site.project),
            ]
        )
        if not (says(marker, version) and (state / WAREHOUSE).exists()):
            _write_warehouse(site)
            marker.write_text(version)


def _write_warehouse(site: Site) -> None:
    import duckdb

    from fullcount.store.sql import OFFLINE

    with (
        replacing(site.project.state_folder / WAREHOUSE) as draft,
        duckdb.connect(draft, config=OFFLINE | _FOR_ANY_CLIENT) as connection,
    ):
        create_all_views(site, connection)


def create_all_views(site: Site, connection: "DuckDBPyConnection", are_temporary: bool = False) -> None:
    """A table whose files cannot be read gets a view that says so. The others still work."""
    import duckdb

    from fullcount.destinations.views import view_names, view_queries
    from fullcount.store.sql import identifier, literal

    for name, query in view_queries(site, view_names(site)).items():
        create = f"CREATE {'TEMPORARY ' if are_temporary else ''}VIEW {identifier(name)} AS"
        try:
            connection.execute(f"{create} {query}")
        except duckdb.Error:
            message = f"The stored data of {name} is missing or damaged. `fullcount run` rebuilds it."
            connection.execute(f"{create} SELECT error({literal(message)})")
