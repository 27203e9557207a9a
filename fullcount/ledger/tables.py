"""The ledger's tables. Times are seconds since the epoch. Each change here needs a migration."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, MetaData, Table, Text

metadata = MetaData()
REVISION = "0001"  # the newest migration

# SQLite numbers rows by itself only for INTEGER.
Id = BigInteger().with_variant(Integer, "sqlite")

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),  # Dagster's run id
    Column("trigger", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("renewed_at", Double),  # its lease, in a shared ledger
    Column("finished_at", Double),
    Column("ending", Text),
    Column("counts", Text),
    Index("runs_by_end", "finished_at"),
)

# Append-only.
attempts = Table(
    "attempts",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("asset", Text, nullable=False),
    Column("partition", Text, nullable=False),
    Column("run_id", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("recorded_at", Double, nullable=False),
    Column("key", Text, nullable=False),
    Column("artifact", Text),
    Column("quarantine", Text),
    Column("rows_out", BigInteger, nullable=False),
    Column("layout", Text),
    Column("record", Text, nullable=False),  # the whole Attempt, as JSON
    Index("attempts_by_partition", "asset", "partition", "id"),
    Index("attempts_by_run", "run_id"),
)

# Derived from attempts, in the transaction that adds one. To change a row here is to publish.
heads = Table(
    "heads",
    metadata,
    Column("asset", Text, primary_key=True),
    Column("partition", Text, primary_key=True),
    Column("attempt_id", BigInteger, nullable=False),
    Column("status", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("audit_key", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("served_id", BigInteger),
    Column("served_artifact", Text),
    Column("served_content", Text),
    Column("served_rows", BigInteger),
    Column("served_layout", Text),
    Column("served_at", Double),
)

# Append-only.
decisions = Table(
    "decisions",
    metadata,
    Column("id", Id, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("asset", Text, nullable=False),
    Column("partition", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("decided_at", Double, nullable=False),
    Column("details", Text, nullable=False),
    Index("decisions_by_asset", "asset", "kind"),
)

# A cache of results that were computed ahead of their partition's turn.
scans = Table(
    "scans",
    metadata,
    Column("asset", Text, primary_key=True),
    Column("partition", Text, primary_key=True),
    Column("record", Text, nullable=False),
)

# A cache that saves hashing a delivered file again while it is untouched.
file_digests = Table(
    "file_digests",
    metadata,
    Column("asset", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("digest", Text, nullable=False),
)

# The newest attempt of each partition that a Dagster instance has been told of.
reported = Table(
    "reported",
    metadata,
    Column("instance", Text, primary_key=True),
    Column("asset", Text, primary_key=True),
    Column("partition", Text, primary_key=True),
    Column("attempt_id", BigInteger, nullable=False),
)
