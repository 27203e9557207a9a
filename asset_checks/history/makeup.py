"""Is something usual missing? Segments, filled columns, parts and manifests, against earlier partitions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from asset_checks.history.forecast import LEAST_HISTORY
from asset_checks.history.signals.signal import probably_missing
from fullcount.records import ROW_COUNT, VALUES, Problem, Profile, Result
from fullcount.wording import counted, listed, quoted

# With fewer rows than this expected of it, a value may be absent by chance.
_LEAST_EXPECTED_ROWS, _LEAST_LOW_ROWS = 10, 6


@dataclass(frozen=True)
class Precedent:
    """The published partitions that show what is usual, oldest first."""

    recent: Sequence[Result]
    alike: Sequence[Result]  # those that must all have had a thing for it to be due now
    least: int = LEAST_HISTORY


def vanished_segments(result: Result, precedent: Precedent) -> dict[str, Problem]:
    problems = {}
    for column, present in result.profile.segments.items():
        usual = _usual(result, precedent, lambda profile, column=column: profile.segments.get(column, {}))  # type: ignore[misc]
        if gone := [value for value in usual if value not in present]:
            values, missing = listed([quoted(value) for value in gone]), sum(usual[value] for value in gone)
            problems[column] = _problem(
                f"It has no rows for {column} {values}, which earlier partitions had. {probably_missing(missing)}"
            )
    return problems


def emptied_columns(result: Result, precedent: Precedent) -> dict[str, Problem]:
    if all(result.profile.filled.values()):
        return {}
    usual = _usual(result, precedent, lambda profile: profile.filled)
    return {
        column: _problem(
            f"The column {column} is empty on every row, where about {rows:,.0f} values were expected.", VALUES
        )
        for column, rows in usual.items()
        if result.profile.filled.get(column) == 0
    }


def missing_parts(result: Result, precedent: Precedent) -> list[Problem]:
    return _fewer_parts(result, precedent, 0, "") or _fewer_parts(result, precedent, _LEAST_EXPECTED_ROWS, " with rows")


def _fewer_parts(result: Result, precedent: Precedent, usual_rows: int, kind: str) -> list[Problem]:
    """A file with only a header is as good as missing, where each has always had `usual_rows`."""
    before = [earlier.profile.parts.values() for earlier in (*precedent.recent, *precedent.alike)]
    if any(rows < usual_rows for parts in before for rows in parts):
        return []
    counts = set(map(len, before))
    now = sum(rows > 0 or not usual_rows for rows in result.profile.parts.values())
    if len(precedent.recent) < LEAST_HISTORY or not precedent.alike or len(counts) > 1 or now >= max(counts):
        return []
    if result.rows_out >= max(earlier.rows_out for earlier in precedent.alike):
        return []  # the same rows in fewer files
    return [_problem(f"It has {counted(now, 'file')}{kind}, where each recent partition had {max(counts)}.")]


def missing_manifest(result: Result, is_awaited: bool) -> list[Problem]:
    if result.profile.had_manifest or not is_awaited:
        return []
    return [_problem("It waits for its manifest, because this feed's earlier deliveries had one.")]


def doubled_rows(result: Result, earlier: Sequence[Result]) -> list[Problem]:
    """Some feeds repeat rows by nature, so the share is compared with the usual one."""
    repeated, rows, copies = result.profile.repeated_rows, result.rows_out, result.profile.copies
    usual = max((r.profile.repeated_rows / r.rows_out for r in earlier if r.rows_out), default=0.0)
    may_differ = result.ignored_columns and not earlier
    is_multiplied = copies > 1 and not may_differ and not any(r.profile.copies > 1 for r in earlier)
    # The fewer rows have been seen, the less their share of repeats says.
    margin = 0.02 if len(earlier) >= LEAST_HISTORY else 0.2
    is_known = len(earlier) >= LEAST_HISTORY or 4 * sum(r.rows_out for r in earlier) >= rows
    is_unusual = is_known and repeated >= 10 and repeated > (3 * usual + margin) * rows
    if not (is_multiplied or is_unusual):
        return []
    before = f", against at most {usual:.0%} before" if earlier else ""
    before += f", as if the table were there {copies} times" if is_multiplied else ""
    return [_problem(f"{repeated:,} of its {rows:,} rows are duplicates of other rows{before}.")]


def _usual(result: Result, precedent: Precedent, counts_of: Callable[[Profile], Mapping[str, int]]) -> dict[str, float]:
    """Return the rows expected now of each thing that is usually there."""
    recent = [(counts_of(earlier.profile), earlier.rows_out) for earlier in precedent.recent if earlier.rows_out]
    if len(recent) < precedent.least or not precedent.alike:
        return {}
    alike = [counts_of(earlier.profile) for earlier in precedent.alike]
    is_fixed = len(recent) >= LEAST_HISTORY and all(counts == alike[-1] for counts, _ in recent)
    usual = {}
    for thing in alike[-1]:
        if all(counts.get(thing) for counts in alike):
            shares = [counts.get(thing, 0) / rows for counts, rows in recent]
            expected, seen = median(shares) * result.rows_out, [share for share in shares if share]
            # What comes in bursts, like rain, is sometimes absent however much of it is usual.
            is_steady = (
                expected >= _LEAST_EXPECTED_ROWS and min(seen) ** 2 / max(seen) * result.rows_out >= _LEAST_LOW_ROWS
            )
            # In a table with a row or two for each value, the same count every time says as much as a large one.
            is_constant = len({counts.get(thing) for counts, _ in recent} | {alike[-1][thing]}) == 1 and (
                len(recent) >= 5 or is_fixed
            )
            is_everywhere = min(shares) == 1 and min(result.rows_out, sum(rows for _, rows in recent)) >= 3
            if is_steady or is_constant or is_everywhere:
                usual[thing] = expected
    return usual


def _problem(message: str, check: str = ROW_COUNT) -> Problem:
    return Problem(check, message, acceptable=True)
