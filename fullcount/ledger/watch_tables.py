"""The ledger's tables for alerts and signs of life. Messages are effects, and are kept with those."""

from sqlalchemy import Column, Double, Index, Integer, Table, Text

from fullcount.ledger.tables import metadata

# One row for each time that something went wrong, from then until it was mended.
alerts = Table(
    "alerts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("condition", Text, nullable=False),  # as it was last seen, in JSON
    Column("told", Text, nullable=False),  # the items that each channel has a message about, in JSON
    Column("revision", Integer, nullable=False),
    Column("opened_at", Double, nullable=False),
    Column("resolved_at", Double),
    Index("alerts_by_end", "resolved_at"),
)

# One row for Dagster's daemon, and one for the watchdog.
heartbeats = Table(
    "heartbeats",
    metadata,
    Column("name", Text, primary_key=True),
    Column("seen_at", Double),
    Column("started_at", Double),
    Column("stuck_since", Double),  # since when a run should have started, and has not
    Column("url", Text),  # of its web page
)
