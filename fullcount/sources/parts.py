"""What the ledger remembers of a partition's files, so that they may leave the inbox."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from fullcount.errors import FullcountError
from fullcount.records import Attempt, Part, Source, Status
from fullcount.sources.inbox import MANIFEST_SUFFIX
from fullcount.store.local import Store

DIGEST_ONLY = "digest"


class Memory(NamedTuple):
    known: Attempt | None = None  # the newest that was given the files, whether it could read them or not
    stored: Attempt | None = None  # the newest that has their rows
    good: Attempt | None = None  # the newest that was published
    interim: Attempt | None = None  # the newest that only converted a good one, if it came after that one


def remembered(attempts: Iterable[Attempt]) -> Memory:
    """Take a partition's attempts, newest first, as far as is needed."""
    known = stored = good = interim = None
    for attempt in attempts:
        if attempt.status is Status.PUBLISHED:
            good = good or attempt
        if attempt.is_interim:
            interim = interim or attempt
            continue
        known, stored = known or attempt, stored or (attempt if attempt.result.artifact else None)
        if good and stored:
            break
    return Memory(known, stored, good, interim)


def data_files(sources: Iterable[Source]) -> list[Source]:
    return [source for source in sources if not source.path.endswith(MANIFEST_SUFFIX)]


def parts_of(attempt: Attempt | None, store: Store) -> list[Part]:
    """Return the parts that an attempt has stored, each with the table that has its rows as they were read."""
    if not (attempt and attempt.result.artifact):
        return []
    result = attempt.result
    own = partial(replace, table=result.artifact, quarantine=result.quarantine, reading=reading_of(attempt))
    return [part if part.table else own(part) for part in result.parts or _from_counts(attempt, store)]


def reading_of(attempt: Attempt) -> dict[str, str]:
    """Ledger format 0001 has only a digest of the settings."""
    return attempt.result.reading or {DIGEST_ONLY: attempt.key_parts.get("reading", "")}


def _from_counts(attempt: Attempt, store: Store) -> list[Part]:
    result, files = attempt.result, data_files(attempt.sources)
    if len(files) == 1:
        lone = Part(files[0].path, files[0].digest, files[0].size, files[0].digest, result.rows_out, 0, result.skipped)
        return [replace(lone, quarantined=result.quarantined, ignored_columns=result.ignored_columns)]
    parts, row, bad_row, bad = [], 0, 0, _quarantined_by_file(attempt, store)
    for file in files:
        set_aside = sum(count for name, count in bad.items() if name.startswith(PurePath(file.path).name))
        rows = result.profile.parts[file.path] - set_aside
        parts.append(
            Part(
                file.path,
                file.digest,
                file.size,
                file.digest,
                rows,
                row,
                {},
                set_aside,
                bad_row,
                result.ignored_columns,
            )
        )
        row, bad_row = row + rows, bad_row + set_aside
    if (row, bad_row) != (result.rows_out, result.quarantined):
        raise FullcountError("Its stored rows cannot be told apart by file, and some files are gone. Put them back.")
    return parts


def _quarantined_by_file(attempt: Attempt, store: Store) -> Counter[str]:
    if not (quarantine := attempt.result.quarantine) or not store.holds(quarantine.name):
        return Counter()
    import pyarrow.parquet as pq

    return Counter(pq.read_table(store.path(quarantine.name), columns=["file"])["file"].to_pylist())
