"""Let a head say more without its attempt being read. Format 0001 kept a branch's key inside the audit key."""

import json

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0002", "0001"

_HALF = 32
_heads = sa.table("heads", sa.column("asset"), sa.column("audit_key", sa.Text), sa.column("branch_key"))
_attempts = sa.table("attempts", sa.column("id"), sa.column("record", sa.Text))


def upgrade() -> None:
    for name in ("branch_key", "warnings", "declared_key", "looked_at"):
        op.add_column("heads", sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.add_column("heads", sa.Column("served_identity", sa.Text))
    op.add_column("heads", sa.Column("served_seen_id", sa.BigInteger))
    # Keys were made from the names of artifacts, so they stay as they are until the rows change.
    op.execute("UPDATE heads SET served_identity = served_artifact, served_seen_id = served_id")
    key, connection = _heads.c.audit_key, op.get_bind()
    op.execute(
        _heads.update().values(branch_key=sa.func.substr(key, _HALF + 1), audit_key=sa.func.substr(key, 1, _HALF))
    )
    packed = _attempts.c.record.regexp_match(f'"audit_key":"[0-9a-f]{{{2 * _HALF}}}"')
    for number, text in connection.execute(sa.select(_attempts).where(packed)).all():
        record = json.loads(text)
        record |= {"audit_key": record["audit_key"][:_HALF], "branch_key": record["audit_key"][_HALF:]}
        connection.execute(_attempts.update().where(_attempts.c.id == number).values(record=json.dumps(record)))
    op.execute("DELETE FROM scans")
    op.execute("DELETE FROM file_digests WHERE path LIKE 's3:%'")  # they may be those of cut downloads
