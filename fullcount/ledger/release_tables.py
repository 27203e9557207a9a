"""What the reconciler has seen of the model registry. What was intended there is in `effects`."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Table, Text

from fullcount.ledger.tables import Id, metadata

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
