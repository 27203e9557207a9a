"""Read the files as a run will, to see that the proposal holds, and to find the roles that columns can safely have."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum, auto
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from fullcount.errors import BadInput
from fullcount.periods import Cadence
from fullcount.project.columns import TIME_TYPES, ColumnType
from fullcount.project.feed import Feed
from fullcount.sources.inference.column_types import odd_files_allowed
from fullcount.sources.inference.delivery import Delivery
from fullcount.sources.inference.keys import KeyWatch, likely_keys, repeats
from fullcount.sources.inference.labels import mentions
from fullcount.sources.inference.segments import SegmentWatch
from fullcount.sources.readers.files import read_file
from fullcount.sources.readers.rows import Ambiguous, Rows, Tally, place
from fullcount.wording import counted, quoted

_SAMPLED_PARTITIONS, _SAMPLED_ROWS = 8, 20_000
# Such a time lies in the partition only until a row is corrected, or a file is made late.
BOOKKEEPING = frozenset({"update", "updated", "modified", "exported", "export", "extracted", "loaded", "generated"})


class _Place(Enum):
    """Where a file's times lie, seen from its partition."""

    INSIDE = auto()
    EARLIER = auto()  # all of them, as when a source sends its last file again
    ELSEWHERE = auto()


@dataclass
class Outcome:
    problems: dict[str, str] = field(default_factory=dict)  # by path
    failing_files: Counter[str] = field(default_factory=Counter)  # by column
    doubts: dict[str, Ambiguous] = field(default_factory=dict)  # by path
    sums: list[dict[str, bool]] = field(default_factory=list)  # for each file with a total: which columns agree
    without_total: list[str] = field(default_factory=list)
    skipped: Tally = field(default_factory=Tally)  # of all files together
    key: KeyWatch | None = None
    segment: str | None = None
    lapse: tuple[str, str] | None = None  # a partition, and the segment that it lacks
    date_column: str = ""
    stale: list[str] = field(default_factory=list)  # the files whose dates lie before their partition


def try_out(feed: Feed, folder: Path, delivery: Delivery, skipped: Collection[str], odd: Collection[str]) -> Outcome:
    """`skipped` are the files that are known to be bad, and `odd` those that have no say in the types."""
    outcome = Outcome()
    usable = {key: paths for key, paths in delivery.partitions.items() if not any(path in skipped for path in paths)}
    step = -(-len(usable) // _SAMPLED_PARTITIONS) or 1
    samples = [table for paths in list(usable.values())[::-step] for table in _first_rows(feed, folder, paths)]
    keys = [KeyWatch(key) for key in likely_keys(samples, feed.columns, len(usable))]
    del samples
    segments = SegmentWatch(feed.columns)
    stale: dict[str, list[str]] = {name: [] for name in _possible_date_columns(feed) if len(usable) > 1}
    watches: list[KeyWatch | SegmentWatch] = [*keys, segments]
    for partition, paths in delivery.partitions.items():
        places: dict[str, set[_Place]] = {name: set() for name in stale}
        rows = 0
        for path in (path for path in paths if path not in skipped):
            for table in _tables(feed, folder, path, outcome, path in odd):
                rows += table.num_rows
                for name in places if table.num_rows else ():
                    places[name].add(_place_of(table[name], partition, delivery))
                for watch in watches:
                    watch.add(table)
        is_sound = bool(rows) and partition in usable and not any(path in outcome.problems for path in paths)
        for watch in watches:
            watch.close(partition, counts=is_sound)
        for name, found in places.items() if is_sound else ():
            stale[name] += [paths[0]] if found == {_Place.EARLIER} else []
            is_rare = len(stale[name]) <= max(odd_files_allowed(len(usable)), len(usable) // 10)
            if not is_rare or found not in ({_Place.INSIDE}, {_Place.EARLIER}):
                del stale[name]
    outcome.key = next((watch for watch in keys if watch.holds(len(usable))), None)
    outcome.segment = segments.best()
    outcome.lapse = next(iter(segments.lapses[outcome.segment]), None) if outcome.segment else None
    outcome.date_column = name = min(stale, key=lambda name: len(stale[name]), default="")
    outcome.stale = stale.get(name, [])
    for path in outcome.stale:
        outcome.problems[path] = f"{path} has the rows of an earlier {feed.every}, by its column {name}."
    return outcome


def _tables(feed: Feed, folder: Path, path: str, outcome: Outcome, is_odd: bool) -> Iterator[pa.Table]:
    failing: set[str] = set()
    tally, rows = Tally(), 0
    try:
        for batch in read_file(folder / path, feed, tally):
            failing.update(fault.column for fault in batch.faults)
            rows += batch.table.num_rows
            if batch.faults or batch.rejected:
                outcome.problems.setdefault(path, _first_problem(batch))
            yield batch.table
        if tally.stated_rows not in (None, rows):
            finding = f"{path} has {counted(rows, 'row')}, and {tally.stated_by} states {tally.stated_rows:,}."
            outcome.problems.setdefault(path, finding)
        outcome.without_total += [] if tally.skipped["total"] else [path]
    except (BadInput, OSError) as error:
        outcome.problems[path] = str(error)
        outcome.doubts |= {path: error.with_traceback(None)} if isinstance(error, Ambiguous) else {}
    outcome.failing_files.update(() if is_odd else failing)
    outcome.sums += [tally.sums] if tally.sums else []
    outcome.skipped.skipped.update(tally.skipped)
    for label in tally.ignored_columns:
        tally.skip("column", path, [label], 0)
    for reason, examples in tally.examples.items():
        outcome.skipped.examples.setdefault(reason, []).extend(examples)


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
    is_doubled = table and repeats(table) * 2 >= table.num_rows
    return [] if table is None or is_doubled else [table]


def _possible_date_columns(feed: Feed) -> list[str]:
    types = [ColumnType.TIMESTAMP] if feed.every is Cadence.HOUR else TIME_TYPES if feed.every else []
    return [
        name
        for name, column in feed.columns.items()
        if column.type in types and column.required and not mentions(name, BOOKKEEPING)
    ]


def _place_of(times: pa.ChunkedArray, partition: str, delivery: Delivery) -> _Place:
    assert delivery.calendar
    if times.null_count:
        return _Place.ELSEWHERE
    interval = delivery.calendar.interval(delivery.calendar.period_of(partition))
    first, last = interval.start, interval.end - timedelta(microseconds=1)
    bounds = (first.date(), last.date()) if pa.types.is_date(times.type) else (first, last)
    least, most = pc.min_max(times).as_py().values()
    if most < bounds[0]:
        return _Place.EARLIER
    return _Place.INSIDE if bounds[0] <= least and most <= bounds[1] else _Place.ELSEWHERE
