"""Read the files as a run will, to see that the proposal holds, and to find the roles that columns can safely have."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from fullcount.errors import BadInput
from fullcount.periods import Cadence
from fullcount.project.columns import TIME_TYPES, ColumnType
from fullcount.project.feed import Feed
from fullcount.sources.inference.delivery import Delivery
from fullcount.sources.inference.keys import KeyWatch, likely_keys
from fullcount.sources.inference.labels import mentions
from fullcount.sources.inference.segments import SegmentWatch
from fullcount.sources.readers.files import read_file
from fullcount.sources.readers.rows import Rejected, Rows, Tally, place
from fullcount.wording import quoted

_SAMPLED_PARTITIONS, _SAMPLED_ROWS = 8, 20_000
# Such a time lies in the partition only until a row is corrected, or a file is made late.
_BOOKKEEPING = frozenset({"update", "updated", "modified", "exported", "export", "extracted", "loaded", "generated"})


@dataclass
class Outcome:
    problems: dict[str, str] = field(default_factory=dict)  # by path
    failing_files: Counter[str] = field(default_factory=Counter)  # by column
    with_short_rows: set[str] = field(default_factory=set)  # files in which several rows end early
    key: KeyWatch | None = None
    segment: str | None = None
    lapse: tuple[str, str] | None = None  # a partition, and the segment that it lacks
    date_column: str | None = None


def try_out(feed: Feed, folder: Path, delivery: Delivery, skipped: Collection[str]) -> Outcome:
    """`skipped` are the files that are known to be bad."""
    outcome = Outcome()
    usable = {key: paths for key, paths in delivery.partitions.items() if not any(path in skipped for path in paths)}
    step = -(-len(usable) // _SAMPLED_PARTITIONS) or 1
    samples = [table for paths in list(usable.values())[::-step] for table in _first_rows(feed, folder, paths)]
    keys = [KeyWatch(key) for key in likely_keys(samples, feed.columns, len(usable))]
    del samples
    segments = SegmentWatch(feed.columns)
    inside = _possible_date_columns(feed) if len(usable) > 1 else []
    watches: list[KeyWatch | SegmentWatch] = [*keys, segments]
    for partition, paths in delivery.partitions.items():
        outside: set[str] = set()
        rows = 0
        for path in (path for path in paths if path not in skipped):
            for table in _tables(feed, folder, path, outcome):
                rows += table.num_rows
                outside.update(name for name in inside if not _lies_in(table[name], partition, delivery))
                for watch in watches:
                    watch.add(table)
        is_sound = bool(rows) and partition in usable and not any(path in outcome.problems for path in paths)
        for watch in watches:
            watch.close(partition, counts=is_sound)
        if is_sound:
            inside = [name for name in inside if name not in outside]
    outcome.key = next((watch for watch in keys if watch.holds(len(usable))), None)
    outcome.segment = segments.best()
    outcome.lapse = next(iter(segments.lapses[outcome.segment]), None) if outcome.segment else None
    outcome.date_column = next(iter(inside), None)
    return outcome


def _tables(feed: Feed, folder: Path, path: str, outcome: Outcome) -> Iterator[pa.Table]:
    failing: set[str] = set()
    try:
        for batch in read_file(folder / path, feed, Tally()):
            failing.update(fault.column for fault in batch.faults)
            # With no whole row, there is no telling which of the columns is left out.
            if batch.table.num_rows and sum(map(_ends_early, batch.rejected)) > 2:
                outcome.with_short_rows.add(path)
            if batch.faults or batch.rejected:
                outcome.problems.setdefault(path, _first_problem(batch))
            yield batch.table
    except (BadInput, OSError) as error:
        outcome.problems[path] = str(error)
    outcome.failing_files.update(failing)


def _ends_early(record: Rejected) -> bool:
    counts = re.fullmatch(r"has (\d+) fields, not (\d+)", record.cause)
    return bool(counts and int(counts[1]) < int(counts[2]))


def _first_problem(batch: Rows) -> str:
    if batch.rejected:
        return f"{place(batch.file, batch.rejected[0].line)} {batch.rejected[0].cause}."
    column, cause, rows = batch.faults[0]
    value = batch.raw[column][int(rows[0])].as_py()
    return f"{place(batch.file, int(batch.lines[rows[0]]))}, column {column}: {quoted(value)} {cause}."


def _first_rows(feed: Feed, folder: Path, paths: list[str]) -> list[pa.Table]:
    tables = []
    for path in paths[:_SAMPLED_PARTITIONS]:
        with suppress(BadInput, OSError, StopIteration):
            batch = next(read_file(folder / path, feed, Tally()))
            # `take` copies, which lets go of the rest of the batch.
            tables.append(batch.table.take(pa.arange(0, min(batch.table.num_rows, _SAMPLED_ROWS // len(paths) + 1))))
    table = pa.concat_tables(tables) if tables else None
    is_doubled = table and table.group_by(table.column_names).aggregate([]).num_rows * 2 <= table.num_rows
    return [] if table is None or is_doubled else [table]


def _possible_date_columns(feed: Feed) -> list[str]:
    types = [ColumnType.TIMESTAMP] if feed.every is Cadence.HOUR else TIME_TYPES if feed.every else []
    return [
        name
        for name, column in feed.columns.items()
        if column.type in types and column.required and not mentions(name, _BOOKKEEPING)
    ]


def _lies_in(times: pa.ChunkedArray, partition: str, delivery: Delivery) -> bool:
    assert delivery.calendar
    if times.null_count:
        return False
    interval = delivery.calendar.interval(delivery.calendar.period_of(partition))
    first, last = interval.start, interval.end - timedelta(microseconds=1)
    bounds = (first.date(), last.date()) if pa.types.is_date(times.type) else (first, last)
    return not len(times) or all(bounds[0] <= time <= bounds[1] for time in pc.min_max(times).as_py().values())
