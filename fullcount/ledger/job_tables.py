"""The ledger's table of batch jobs."""

from sqlalchemy import Boolean, Column, Double, Index, Table, Text

from fullcount.ledger.tables import Id, metadata

# One row for each attempt at a target. It is written before the job is submitted.
jobs = Table(
    "jobs",
    metadata,
    Column("position", Id, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("series", Text, nullable=False),
    Column("asset", Text, nullable=False),
    Column("partition", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("staging", Text, nullable=False),
    Column("launch", Text, nullable=False),
    Column("run_id", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("is_cancel_asked", Boolean, nullable=False),
    Column("is_tidied", Boolean, nullable=False),
    Column("ended_at", Double),
    Column("status", Text, nullable=False),
    Column("error", Text, nullable=False),
    Column("error_class", Text),
    Column("branch", Text),
    Index("jobs_by_partition", "asset", "partition"),
    Index("jobs_by_tidiness", "is_tidied"),
)
