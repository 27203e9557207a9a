"""Do a partition's files belong together?"""

from collections.abc import Sequence
from pathlib import Path

from asset_checks.row_count.manifest import describes
from fullcount.assignment import Assignment
from fullcount.digests import digest_of
from fullcount.monitoring.advice import command_line
from fullcount.project.feed import Feed
from fullcount.records import OPEN, ROW_COUNT, Fetched, Part, Problem, Source
from fullcount.sources.inbox import MANIFEST_SUFFIX, part_name
from fullcount.sources.parts import data_files
from fullcount.wording import counted

_MOST_NAMED = 5


def content_of(parts: Sequence[Part], files: Sequence[Source]) -> str:
    """Identify what was delivered, whatever it is called and however it is packed."""
    read = {part.digest: part.content for part in parts}
    is_open = any(file.digest.startswith(OPEN) for file in files)
    return OPEN * is_open + digest_of(sorted(read.get(file.digest, file.digest) for file in files))


def ambiguous_parts(parts: list[Source], manifests: set[str]) -> list[Problem]:
    by_name: dict[str, list[str]] = {}
    for part in parts:
        by_name.setdefault(part_name(part.path), []).append(Path(part.path).name)
    messages = [
        f"{' and '.join(names)} differ only by extension, so one may be a copy. Remove the one that is not wanted."
        for names in by_name.values()
        if len(names) > 1
    ]
    for manifest in sorted(manifests - {part.path + MANIFEST_SUFFIX for part in parts}):
        if not any(describes(manifest, part.path) for part in parts):
            messages.append(
                f"{Path(manifest).name.removesuffix(MANIFEST_SUFFIX)} has not arrived, though its manifest has."
            )
    return [Problem(ROW_COUNT, message) for message in messages]


def equal_parts(parts: Sequence[Part]) -> list[Problem]:
    first: dict[str, Part] = {}
    copies = [
        (part, other) for part in parts if (other := first.setdefault(part.content, part)) is not part and part.rows
    ]
    return [
        Problem(
            ROW_COUNT, f"{Path(b.path).name} is a copy of {Path(a.path).name}, so its rows would count twice.", True
        )
        for b, a in copies[:_MOST_NAMED]
    ]


def doubts_about_the_source(feed: Feed, fetched: Fetched) -> list[Problem]:
    problems = []
    if fetched.stated_rows not in (None, fetched.rows):
        message = f"The function gave {counted(fetched.rows, 'row')}, and returned a total of {fetched.stated_rows:,}."
        problems.append(Problem(ROW_COUNT, message))
    if fetched.undated_rows:
        message = (
            f"No partition has the source's {counted(fetched.undated_rows, 'row')} without a date in "
            f"{feed.date_column}. If that is meant, leave such rows out in a `query`."
        )
        problems.append(Problem(ROW_COUNT, message, acceptable=True, is_warning=True))
    return problems


def doubts_about_the_archive(
    feed: Feed, assignment: Assignment, parts: Sequence[Part], table: Path | None, problems: Sequence[Problem]
) -> list[Problem]:
    """`table` has the staged rows, unless some are bad."""
    files = data_files(assignment.sources)
    gone, present = [file for file in files if file.is_gone], [file for file in files if not file.is_gone]
    lost = [file for file in gone if file.is_lost]
    messages = [
        f"{Path(file.path).name} has left the inbox, and its rows were never stored or were retracted. "
        f"Put a correct one back; or, to do without it, {_removal(assignment, file)}."
        for file in lost[:_MOST_NAMED]
    ]
    if gone and present and not lost:
        if not (feed.every or feed.new_files):
            messages.append(
                f"{Path(present[0].path).name} is in the inbox, and {Path(gone[0].path).name} has left it. Say with "
                "the feed's `new_files` whether a new file is to `add` to the table or to `replace` it."
            )
        elif problems or (table and (repeated := _repeated_part(feed, table, parts, gone))):
            file = gone[0] if problems else repeated
            assert file
            likeness = (
                "is still a part of it, though it has left the inbox"
                if problems
                else "has left the inbox, and most of its rows have come again under another name"
            )
            messages.append(
                f"{Path(file.path).name} {likeness}. If a newer file replaces it, {_removal(assignment, file)}."
            )
    return [Problem(ROW_COUNT, message, acceptable=True) for message in messages]


def _removal(assignment: Assignment, file: Source) -> str:
    command = command_line("remove", assignment.asset, assignment.partition, "--file", Path(file.path).name)
    return f"use `{command} --reason TEXT`"


def _repeated_part(feed: Feed, table: Path, parts: Sequence[Part], gone: Sequence[Source]) -> Source | None:
    """Return an archived part that a new file seems to correct. Rows that recur by nature show nothing."""
    import numpy as np

    from fullcount.store.sql import identifier, parquet_scan, shared_connection

    with shared_connection("UTC", threads=1).cursor() as cursor:
        query = f"SELECT hash({', '.join(map(identifier, feed.columns))}) FROM {parquet_scan([str(table)])}"
        hashes = cursor.sql(query).to_arrow_table()[0].to_numpy()
    by_path = dict(
        zip((part.path for part in parts), np.split(hashes, np.cumsum([part.rows for part in parts])), strict=False)
    )
    archived = {file.path: file for file in gone}
    new = np.unique(np.concatenate([rows for path, rows in by_path.items() if path not in archived]))
    for path, file in archived.items():
        distinct = np.unique(by_path.get(path, new[:0]))
        is_telling = len(distinct) > 1 and len(distinct) >= 0.9 * len(by_path[path])
        if is_telling and 2 * np.isin(distinct, new, assume_unique=True).sum() > len(distinct):
            return file
    return None
