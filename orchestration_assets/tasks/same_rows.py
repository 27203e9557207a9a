"""Do two versions of an input say the same? An edit of a declaration, or another order of rows, is no news."""

from collections.abc import Sequence

from fullcount.ledger.attempts import newest_first
from fullcount.project.asset import Asset
from fullcount.records import PARTITION_COLUMN, Attempt, Pin, Pinned
from fullcount.site import Site
from fullcount.store.local import Store
from fullcount.store.sql import identifier, parquet_scan, shared_connection


def read_the_same(site: Site, asset: Asset, before: Attempt, draft: Attempt) -> bool:
    """Inputs are compared by their places, since one may have been renamed."""
    settings = [
        {part: digest for part, digest in attempt.key_parts.items() if not part.startswith(("input ", "library "))}
        for attempt in (before, draft)
    ]
    if settings[0] != settings[1] or len(before.inputs) != len(draft.inputs):
        return False
    named = {pinned.name: pinned for pinned in before.inputs}
    olds = [named.get(new.name, old) for old, new in zip(before.inputs, draft.inputs, strict=True)]
    return all(
        before.key_parts.get(f"input {old.name}") in (None, new.digest) or _have_same_rows(site, old, new, item.columns)
        for old, new, item in zip(olds, draft.inputs, asset.inputs, strict=True)
    )


def _have_same_rows(site: Site, old: Pinned, new: Pinned, read: Sequence[str]) -> bool:
    sizes = [[(pin.partition, pin.rows) for pin in pinned.pins] for pinned in (old, new)]
    if sizes[0] != sizes[1] or old.metadata != new.metadata or not (old.is_table and new.is_table):
        return False
    return all(
        site.store.holds(a.artifact)
        and site.store.holds(b.artifact)
        and _agree(site.store, a.artifact, b.artifact, read, _are_from_the_same_files(site, a, b))
        for a, b in zip(old.pins, new.pins, strict=True)
        if a.artifact != b.artifact
    )


def _are_from_the_same_files(site: Site, old: Pin, new: Pin) -> bool:
    contents: dict[str, str] = {}
    for attempt in newest_first(site.ledger, new.asset, new.partition):
        if not attempt.sources:
            return False
        contents.setdefault(attempt.result.artifact.name if attempt.result.artifact else "", attempt.result.content)
        if old.artifact in contents:
            return contents[old.artifact] == contents.get(new.artifact)
    return False


def _agree(store: Store, old: str, new: str, read: Sequence[str], is_an_edit: bool) -> bool:
    """Compare the columns that both have. If as many have gone as have come, they were renamed.

    `is_an_edit` says that the same files were read. Then only a column that kept its name and type can have changed.
    """
    with shared_connection("UTC", threads=1).cursor() as cursor:
        scans = [parquet_scan([store.path(name)]) for name in (old, new)]
        before, now = (
            {row[0].lower(): row[1] for row in cursor.sql(f"DESCRIBE FROM {scan}").fetchall()} for scan in scans
        )
        wanted = {name.lower() for name in read} or now.keys() - {PARTITION_COLUMN}
        gone, come = [name for name in before if name not in now], [name for name in now if name not in before]
        pairs = [(name, name) for name in before if name in now] + list(zip(gone, come, strict=False))
        if is_an_edit:
            pairs = [(name, name) for name in before if before[name] == now.get(name)]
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
