"""Load one partition of a feed from its files."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from asset_checks.audit import TableAudit
from asset_checks.history.profiles import Profiler, rows_digest
from asset_checks.row_count.manifest import count_contradicted, describes, manifest_broken, manifest_of
from asset_checks.row_count.rules import rows_not_conserved
from fullcount.assignment import Assignment
from fullcount.digests import digest_of
from fullcount.errors import BadInput
from fullcount.project.feed import Feed
from fullcount.records import ROW_COUNT, Problem, Result, Source
from fullcount.sources.file_contents import at_hand, is_there
from fullcount.sources.inbox import MANIFEST_SUFFIX, part_name
from fullcount.sources.readers.files import read_file
from fullcount.sources.readers.rows import Tally
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.tables import audit_again


def compute(recipe: Recipe[Feed], assignment: Assignment) -> Result:
    with at_hand(assignment.root, assignment.sources, assignment.scratch) as paths:
        return _load(recipe.spec, assignment, paths)


def _load(feed: Feed, assignment: Assignment, paths: dict[str, Path]) -> Result:
    parts = [source for source in assignment.sources if not source.path.endswith(MANIFEST_SUFFIX)]
    manifests = {source.path for source in assignment.sources} - {part.path for part in parts}
    profiler = Profiler(feed, assignment)
    audit = TableAudit(assignment, feed, feed.bad_rows, profiler.add)
    problems = _ambiguous_parts(parts, manifests)
    tallies, rows_by_part, is_whole = {part: Tally() for part in parts}, {}, not problems
    for part, tally in tallies.items() if is_whole else ():
        path, rows = paths[part.path], None
        try:
            rows = rows_by_part[part.path] = _read(path, feed, tally, audit)
            problems += count_contradicted(path.name, rows, tally.stated_rows, tally.stated_by)
        except BadInput as error:
            problems.append(Problem(error.check, str(error)))
            is_whole = False
        if manifest := manifest_of(part.path, manifests):
            problems += manifest_broken(paths[manifest], path.name, [part.digest, tally.content or part.digest], rows)

    result = audit.finish()
    records, skipped = (
        sum(t.records for t in tallies.values()),
        sum((t.skipped for t in tallies.values()), Counter[str]()),
    )
    if is_whole:
        problems += rows_not_conserved(records, result.rows_out, skipped.total() + result.quarantined + audit.rejected)
    contents = {part: tally.content or part.digest for part, tally in tallies.items()}
    problems += _equal_parts(contents, rows_by_part)
    # After a file that could not be read, "no rows" would only distract.
    problems += [problem for problem in result.problems if is_whole or not problem.acceptable]
    is_sound = all(problem.acceptable for problem in problems) and audit.path.exists()
    ignored = tuple(dict.fromkeys(name for t in tallies.values() for name in t.ignored_columns))
    # Equal rows may differ in a column that is ignored, and another partition's rows fail the `date_column` anyway.
    is_comparable = not ignored and not feed.date_column
    profile = replace(
        profiler.profile(audit.path if is_sound else None, audit.delivered),
        rows_digest=rows_digest(audit.path) if is_sound and result.rows_out and is_comparable else "",
        part_digests={part.path: content[:32] for part, content in contents.items()} if len(parts) > 1 else {},
        parts={Path(path).name if len(parts) == 1 else path: rows for path, rows in rows_by_part.items()},
        had_manifest=all(manifest_of(part.path, manifests) for part in parts),
        is_open_ended=tallies[parts[-1]].is_open_ended,
    )
    return audit.keep(
        replace(
            result,
            content=digest_of(sorted(contents.values())),
            rows_in=records,
            skipped=dict(skipped),
            ignored_columns=ignored,
            problems=tuple(problems),
            profile=profile,
            details={"bytes": sum(part.size for part in parts)},
        )
    )


def reaudit(recipe: Recipe[Feed], assignment: Assignment, stored: Result) -> Result | None:
    """Check the stored table again. If rows fail, read the files after all: only they have line numbers."""
    feed = recipe.spec
    profiler = Profiler(feed, assignment)
    result = audit_again(assignment, feed, stored, list(stored.profile.filled), profiler.add)
    if result.failing_rows and all(is_there(assignment.root, source) for source in assignment.sources):
        return None
    assert stored.artifact
    return replace(result, profile=profiler.again(stored.profile, Path(assignment.store.path(stored.artifact.name))))


def _read(path: Path, feed: Feed, tally: Tally, audit: TableAudit) -> int:
    """Return the file's rows, good and bad."""
    rows = 0
    for batch in read_file(path, feed, tally):
        audit.add(batch)
        rows += batch.table.num_rows + len(batch.rejected)
    return rows


def _ambiguous_parts(parts: list[Source], manifests: set[str]) -> list[Problem]:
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


def _equal_parts(contents: dict[Source, str], rows: dict[str, int]) -> list[Problem]:
    if len(set(contents.values())) == len(contents):
        return []
    return [
        Problem(
            ROW_COUNT,
            f"{Path(b.path).name} is a copy of {Path(a.path).name}, so its rows would count twice.",
            True,
        )
        for a, b in combinations(contents, 2)
        if contents[a] == contents[b] and rows.get(a.path)
    ][:5]
