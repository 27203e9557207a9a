"""Load one partition of a feed from its files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from functools import partial
from pathlib import Path, PurePath
from zoneinfo import ZoneInfo

import pyarrow as pa

from asset_checks.audit import TableAudit
from asset_checks.history.profiles import Profiler, rows_digest
from asset_checks.row_count.manifest import count_contradicted, manifest_broken, manifest_of
from asset_checks.row_count.rules import rows_not_conserved
from asset_checks.schema.declared import OUTSIDE
from fullcount.assignment import Assignment
from fullcount.errors import BadInput
from fullcount.periods import Cadence, Interval
from fullcount.project.feed import Feed
from fullcount.records import Part, Problem, Profile, Result, Source
from fullcount.sources.fetching.landing import read_fetched
from fullcount.sources.file_contents import at_hand
from fullcount.sources.parts import data_files
from fullcount.sources.readers.files import read_file
from fullcount.sources.readers.rows import Rows, Tally
from fullcount.store.parquet import read_rows
from orchestration_assets.feeds.meaning import SHIFTS_TIMES, is_as_read, meaning_of
from orchestration_assets.feeds.part_checks import (
    ambiguous_parts,
    content_of,
    doubts_about_the_archive,
    doubts_about_the_source,
    equal_parts,
)
from orchestration_assets.feeds.stored_rows import stored_rows
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.tables import audit_again


def compute(recipe: Recipe[Feed], assignment: Assignment) -> Result:
    feed, present = recipe.spec, [source for source in assignment.sources if not (source.is_gone or source.fetched)]
    with at_hand(assignment.root, feed, present, assignment.scratch) as paths:
        for zoned in _in_each_zone(feed, assignment):
            result = _Load(recipe, zoned, paths).result()
            if not _is_misdated(result):
                break
    return result


def reaudit(recipe: Recipe[Feed], assignment: Assignment, stored: Result) -> Result | None:
    """Check the stored table again. If rows fail, read the files after all: only they have line numbers."""
    feed = recipe.spec.but(columns=recipe.spec.stored_columns)
    if (
        not stored.artifact
        or stored.problems
        or any(source.is_gone and not source.part for source in data_files(assignment.sources))
    ):
        return None
    for zoned in _in_each_zone(feed, assignment):
        profiler = Profiler(feed, zoned)
        result = audit_again(zoned, feed, stored, list(stored.profile.filled), profiler.add)
        if not _is_misdated(result):
            break
    if result.failing_rows and not any(source.is_gone for source in assignment.sources):
        return None
    return replace(result, profile=profiler.again(stored.profile, Path(assignment.store.path(stored.artifact.name))))


def _in_each_zone(feed: Feed, assignment: Assignment) -> Iterator[Assignment]:
    """A sender's day is that of the feed's own zone. One that writes UTC may still cut its files by the project's."""
    zone, interval = ZoneInfo(feed.timezone or assignment.zone.key), assignment.interval
    if zone != assignment.zone and interval:
        ends = (moment.astimezone(assignment.zone).replace(tzinfo=zone) for moment in (interval.start, interval.end))
        own = Interval(*(moment.astimezone(UTC) for moment in ends))
        yield replace(assignment, zone=zone, interval=interval if feed.every is Cadence.HOUR else own)
    yield assignment


def _is_misdated(result: Result) -> bool:
    return any(row.cause == OUTSIDE for row in result.failing_rows)


class _Load:
    def __init__(self, recipe: Recipe[Feed], assignment: Assignment, paths: dict[str, Path]) -> None:
        feed = self._feed = recipe.spec
        self._assignment, self._paths, self._shifts_times = assignment, paths, SHIFTS_TIMES in recipe.parts
        self._files = data_files(assignment.sources)
        self._manifests = {source.path for source in assignment.sources} - {file.path for file in self._files}
        self._profiler = Profiler(feed.but(columns=feed.stored_columns), assignment)
        self._audit = TableAudit(assignment, feed, feed.bad_rows, self._profiler.add)
        self._problems = ambiguous_parts(self._files, self._manifests)
        self._is_whole = not self._problems
        self._tallies: list[Tally] = []
        self._rows: dict[str, int] = {}  # good and bad, by path

    def result(self) -> Result:
        audit, problems = self._audit, self._problems
        parts = [part for file in (self._files if self._is_whole else ()) if (part := self._take(file))]
        result = audit.finish()
        records, skipped = (
            sum(t.records for t in self._tallies),
            sum((t.skipped for t in self._tallies), Counter[str]()),
        )
        if self._is_whole:
            problems += rows_not_conserved(
                records, result.rows_out, skipped.total() + result.quarantined + audit.rejected
            )
        problems += equal_parts(parts)
        # After a file that could not be read, "no rows" would only distract.
        problems += [problem for problem in result.problems if self._is_whole or not problem.acceptable]
        is_sound = all(problem.acceptable for problem in problems) and audit.path.exists()
        problems += doubts_about_the_archive(
            self._feed, self._assignment, parts, audit.path if is_sound else None, problems
        )
        result = audit.keep(
            replace(
                result,
                content=content_of(parts, self._files),
                rows_in=records,
                skipped=dict(skipped),
                ignored_columns=tuple(dict.fromkeys(name for part in parts for name in part.ignored_columns)),
                problems=tuple(problems),
                profile=self._profile(parts, is_sound),
                details={"bytes": sum(file.size for file in self._files)},
                reading=meaning_of(self._feed),
            )
        )
        return replace(result, parts=self._on_record(parts, result))

    def _take(self, file: Source) -> Part | None:
        """Stage one file's rows, and return where they are."""
        audit, tally, stored, name = self._audit, Tally(), file.part, PurePath(file.path).name
        if file.is_gone and not stored:
            return None
        first_row, first_bad, rows = audit.rows, audit.quarantine.rows, None
        self._tallies.append(tally)
        try:
            batches = self._batches(file, tally)
            rows = self._rows[file.path] = sum(map(partial(self._stage, name), batches)) + (
                stored.quarantined if stored else 0
            )
            self._problems += count_contradicted(name, rows, tally.stated_rows, tally.stated_by)
        except BadInput as error:
            self._problems.append(Problem(error.check, str(error)))
            self._is_whole = False
        content = tally.content or file.digest
        # A manifest that has gone too was compared with the file then.
        if manifest := self._paths.get(manifest_of(file.path, self._manifests) or ""):
            self._problems += manifest_broken(manifest, name, [file.digest, content], rows)
        if stored and not is_as_read(self._feed, stored, audit.columns):
            return stored
        return Part(
            path=file.path,
            digest=stored.digest if stored else file.digest,
            size=file.size,
            content=content,
            rows=audit.rows - first_row,
            first_row=first_row,
            skipped=dict(tally.skipped),
            quarantined=audit.quarantine.rows - first_bad,
            first_quarantined=first_bad,
            ignored_columns=tuple(tally.ignored_columns),
        )

    def _batches(self, file: Source, tally: Tally) -> Iterator[Rows]:
        if file.part:
            return self._recalled(file.part, tally)
        if file.fetched:
            self._problems += doubts_about_the_source(self._feed, file.fetched)
            return read_fetched(file.fetched, self._feed, tally)
        return read_file(self._paths[file.path], self._feed, tally)

    def _recalled(self, part: Part, tally: Tally) -> Iterator[Rows]:
        store = self._assignment.store
        tally.records = part.rows + part.quarantined + sum(part.skipped.values())
        tally.skipped, tally.content, tally.ignored_columns = (
            Counter(part.skipped),
            part.content,
            list(part.ignored_columns),
        )
        for entries in (
            read_rows(store.path(part.quarantine.name), part.first_quarantined, part.quarantined)
            if part.quarantine
            else ()
        ):
            self._audit.quarantine.carry_over(entries)
        return stored_rows(store, self._feed, part, self._shifts_times)

    def _stage(self, name: str, rows: Rows) -> int:
        if column := self._feed.file_column:
            names = pa.repeat(pa.scalar(name, pa.string()), rows.table.num_rows)
            rows = replace(rows, table=rows.table.append_column(column, names))
        self._audit.add(rows)
        return int(rows.table.num_rows) + len(rows.rejected)

    def _profile(self, parts: list[Part], is_sound: bool) -> Profile:
        audit, is_lone = self._audit, len(self._files) == 1
        # Equal rows may differ in a column that is ignored, and another partition's rows fail the `date_column` anyway.
        is_comparable = not any(part.ignored_columns for part in parts) and not self._feed.date_column
        added = 2 if self._feed.file_column else 1
        return replace(
            self._profiler.profile(audit.path if is_sound else None, audit.delivered),
            rows_digest=rows_digest(audit.path, added) if is_sound and audit.rows and is_comparable else "",
            part_digests={} if is_lone else {part.path: part.content[:32] for part in parts},
            parts={PurePath(path).name if is_lone else path: rows for path, rows in self._rows.items()},
            had_manifest=all(manifest_of(file.path, self._manifests) for file in self._files),
            is_open_ended=bool(self._tallies) and self._tallies[-1].is_open_ended,
        )

    def _on_record(self, parts: list[Part], result: Result) -> tuple[Part, ...]:
        is_implied = (
            len(self._files) == len(parts) == 1 and not parts[0].table and parts[0].content == self._files[0].digest
        )
        return tuple(parts) if result.artifact and not is_implied else ()
