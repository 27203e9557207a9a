"""The ledger's tables. Times are seconds since the epoch. Each change here needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text

metadata = MetaData()
REVISION = "0002"  # the newest migration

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
    Column("branch_key", Text, nullable=False, server_default=""),
    Column("warnings", Text, nullable=False, server_default=""),
    Column("declared_key", Text, nullable=False, server_default=""),
    Column("looked_at", Text, nullable=False, server_default=""),
    Column("served_identity", Text),
    Column("served_seen_id", BigInteger),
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

effects = Table(
    "effects",
    metadata,
    Column("id", Id, primary_key=True),  # orders the intents for one target
    Column("identity", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("change", Text, nullable=False),
    Column("expected", Text, nullable=False),
    Column("is_ordered", Boolean, nullable=False),
    Column("asset", Text, nullable=False),
    Column("partition", Text, nullable=False),
    Column("run_id", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("result", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("calls", Integer, nullable=False),
    Column("strays", Integer, nullable=False),
    Column("caller", Text, nullable=False),
    Column("busy_until", Double, nullable=False),
    Column("intended_at", Double, nullable=False),
    Column("called_at", Double, nullable=False),
    Column("changed_at", Double, nullable=False),
    Index("effects_by_target", "target", "id"),
    Index("effects_by_state", "state"),
    Index("effects_by_asset", "asset", "partition"),
)

# Append-only: each state that an effect has been in.
effect_steps = Table(
    "effect_steps",
    metadata,
    Column("id", Id, primary_key=True),
    Column("effect_id", BigInteger, nullable=False),
    Column("state", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("at", Double, nullable=False),
    Index("effect_steps_by_effect", "effect_id"),
)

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

sightings = Table(
    "sightings",
    metadata,
    Column("model", Text, primary_key=True),
    Column("looks", BigInteger, nullable=False),  # counts the writes here, so that a slow look cannot undo a newer
    Column("version", BigInteger),  # that the alias pointed at
    Column("seen_at", Double),
    Column("control_plane", Boolean),
    Column("data_plane", Boolean),
    Column("probed_at", Double, nullable=False),
)

# A row is closed, and never removed, when its cause is gone.
findings = Table(
    "findings",
    metadata,
    Column("id", Id, primary_key=True),
    Column("model", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("opened_at", Double, nullable=False),
    Column("closed_at", Double),
    Index("findings_by_model", "model", "closed_at"),
)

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
