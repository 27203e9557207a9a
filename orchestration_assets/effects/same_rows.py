"""Do two versions of an input say the same? An edit of a declaration, or another order of rows, is no news."""

from collections.abc import Sequence

from fullcount.records import PARTITION_COLUMN, Pinned
from fullcount.site import Site
from fullcount.store.local import Store
from fullcount.store.sql import identifier, parquet_scan, shared_connection


def have_same_rows(site: Site, old: Pinned, new: Pinned, read: Sequence[str]) -> bool:
    sizes = [[(pin.partition, pin.rows) for pin in pinned.pins] for pinned in (old, new)]
    if sizes[0] != sizes[1] or old.metadata != new.metadata or not (old.is_table and new.is_table):
        return False
    pairs = [(a.artifact, b.artifact) for a, b in zip(old.pins, new.pins, strict=True) if a.artifact != b.artifact]
    return all(site.store.holds(a) and site.store.holds(b) and _agree(site.store, a, b, read) for a, b in pairs)


def _agree(store: Store, old: str, new: str, read: Sequence[str]) -> bool:
    """Compare the columns that both have. If as many have gone as have come, they were renamed."""
    with shared_connection("UTC", threads=1).cursor() as cursor:
        scans = [parquet_scan([store.path(name)]) for name in (old, new)]
        before, now = (
            {row[0].lower(): row[1] for row in cursor.sql(f"DESCRIBE FROM {scan}").fetchall()} for scan in scans
        )
        wanted = {name.lower() for name in read} or now.keys() - {PARTITION_COLUMN}
        gone, come = [name for name in before if name not in now], [name for name in now if name not in before]
        pairs = [(name, name) for name in before if name in now] + list(zip(gone, come, strict=False))
        digests = []
        for side, scan in enumerate(scans):
            values = [_spelled(pair[side], before[pair[0]], now[pair[1]]) for pair in pairs if pair[1] in wanted]
            digests += cursor.sql(
                f"SELECT sum(md5_number_lower(to_json([{', '.join(values)}]))) FROM {scan}"
            ).fetchall()
    return bool(digests[0] == digests[1])


def _spelled(name: str, old_type: str, new_type: str) -> str:
    """A value that only has another type is the same value. Text that is no such value stays as it is."""
    column = identifier(name)
    if old_type == new_type:
        return f"{column}::VARCHAR"
    is_number = any(kind.startswith(("DOUBLE", "DECIMAL")) or kind.endswith("INT") for kind in (old_type, new_type))
    common = "DECIMAL(38, 18)" if is_number else old_type if new_type == "VARCHAR" else new_type
    return f"coalesce(TRY_CAST({column} AS {common})::VARCHAR, {column}::VARCHAR)"
