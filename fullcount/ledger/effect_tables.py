"""The ledger's tables for effects."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from fullcount.ledger.tables import Id, metadata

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
