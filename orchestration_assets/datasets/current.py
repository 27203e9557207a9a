"""The state that a feed's deliveries add up to. Each run goes on from the last state, if its deliveries still stand."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import cast

from fullcount.assignment import Assignment
from fullcount.digests import digest_of
from fullcount.ledger.attempts import attempts_by_id, head_of
from fullcount.periods import Cadence, Calendar
from fullcount.project.asset import Asset
from fullcount.project.dataset import Dataset
from fullcount.project.delivery import CURRENT, DELIVERED_COLUMN, CurrentState, Meaning, Resets
from fullcount.records import PARTITION_COLUMN, Pin, Result
from fullcount.site import Site, open_site
from fullcount.user_code.identity import THIS_RELEASE, library_parts
from orchestration_assets.datasets.kind import Datasets
from orchestration_assets.lint.linter import Linter
from orchestration_assets.lint.shapes import Shape
from orchestration_assets.protocol.recipe import Recipe


class CurrentStates(Datasets):
    declared = CURRENT
    output = "A table with the newest version of each row"
    feeds_into = frozenset()

    def recipe(self, site: Site, asset: Asset) -> Recipe[Dataset]:
        spec = cast(CurrentState, asset.spec)
        feed = site.project.settings.feeds[spec.inputs[0].asset]
        rules = digest_of([spec.delivery.model_dump(), spec.identity, feed.file_column, site.project.settings.timezone])
        parts = {"delivery": rules} | library_parts(["duckdb", "pyarrow"]) | THIS_RELEASE
        return Recipe(spec, parts, {}, {"file column": feed.file_column or "", "every": feed.every or Cadence.DAY})

    def compute(self, recipe: Recipe[Dataset], assignment: Assignment) -> Result:
        from orchestration_assets.datasets.task import compute

        spec, (read,) = cast(CurrentState, recipe.spec), assignment.inputs
        state, done = _last_state(recipe, assignment)
        pins = (state, *read.pins[done:]) if state else read.pins
        keys, cadence = [pin.partition for pin in read.pins], Cadence(recipe.texts["every"])
        weekday = date.fromisoformat(keys[0]).weekday() if cadence is Cadence.WEEK and keys else 0
        calendar = Calendar(cadence, assignment.zone, weekday)
        query = _query(spec, calendar, keys, recipe.texts["file column"], keys[done - 1] if state else None)
        recipe = replace(recipe, spec=spec.but(sql=query), texts={"sql": query})
        return compute(recipe, replace(assignment, inputs=(replace(read, pins=pins),)))

    def lint(self, linter: Linter, spec: Dataset) -> Shape:
        query = _query(cast(CurrentState, spec), Calendar(Cadence.DAY, linter.project.zone), [], "", None)
        return linter.check_query(spec, query, ("delivery",))


def _last_state(recipe: Recipe[Dataset], assignment: Assignment) -> tuple[Pin | None, int]:
    """Return the served state if it was made from the first of today's deliveries, and from how many."""
    with open_site(assignment.root) as site:
        head = head_of(site.ledger, assignment.asset, assignment.partition)
        if assignment.is_forced or not (head and head.served_id and head.served):
            return None, 0
        last = attempts_by_id(site.ledger, [head.served_id])[head.served_id]
    pins = last.inputs[0].pins if last.inputs else ()
    stands = recipe.parts.items() <= last.key_parts.items() and pins == assignment.inputs[0].pins[: len(pins)]
    return (head.served, len(pins)) if stands and assignment.store.holds(head.served.artifact) else (None, 0)


def _query(spec: CurrentState, calendar: Calendar, keys: list[str], file_column: str, state_until: str | None) -> str:
    """With `state_until`, the input also has the rows of the state up to that partition."""
    from fullcount.store.sql import identifier, literal

    delivery, came = spec.delivery, DELIVERED_COLUMN
    since, own = (f"coalesce({came}, {PARTITION_COLUMN})", f", {came}") if state_until else (PARTITION_COLUMN, "")
    rows = f"SELECT * EXCLUDE ({PARTITION_COLUMN}{own}), {since} AS {came} FROM {identifier(spec.inputs[0].name)}"
    identity, steps = ", ".join(map(identifier, spec.identity)), [f"_rows AS ({rows})"]
    values = f"*COLUMNS(* EXCLUDE ({', '.join(map(identifier, filter(None, [came, file_column])))}))"
    kept = ["true"]
    if delivery.kind in (Meaning.ROLLING, Meaning.CUMULATIVE):
        last = f"SELECT coalesce(max({came}), '') FROM _rows WHERE {came} <= {literal(state_until or '')}"
        steps.append(f"_files AS (FROM _rows WHERE {came} >= ({last}))")
        then = f"lead({came}) OVER (ORDER BY {came}) AS _then"
        steps.append(f"_next AS (SELECT {came}, count(*) AS _size, {then} FROM _files GROUP BY 1)")
    if delivery.kind is Meaning.ROLLING:
        kept.append(_before_the_next_window(identifier(delivery.date_column or ""), calendar))
    if delivery.kind is Meaning.CUMULATIVE:
        resets = [literal(key) for key in _may_begin_again(delivery.resets, calendar, keys)]
        kept.append(_not_continued(identity or values, values, resets))
    newest = ", ".join(f"{name} DESC" for name in (came, *map(identifier, delivery.order_by)))
    if identity and delivery.kind is not Meaning.SNAPSHOT:
        steps.append(
            f"_newest AS (FROM _rows QUALIFY row_number() OVER (PARTITION BY {identity} ORDER BY {newest}) = 1)"
        )
    elif delivery.kind is Meaning.ROLLING:  # equal rows of one file are all kept
        is_newest = f"{came} = max({came}) OVER (PARTITION BY _row)"
        whole = f"SELECT *, row({values}) AS _row FROM _rows"
        steps.append(f"_newest AS (SELECT * EXCLUDE (_row) FROM ({whole}) QUALIFY {is_newest})")
    if delivery.deleted_when:
        kept.append(f"({delivery.deleted_when}\n) IS NOT TRUE")
    source = "_newest AS _rows" if steps[-1].startswith("_newest") else "_rows"
    return f"WITH {', '.join(steps)} SELECT * FROM {source} WHERE {' AND '.join(kept)} ORDER BY {identity or 'ALL'}"


def _before_the_next_window(dates: str, calendar: Calendar) -> str:
    """A window starts where it has half the rows of the file before. Its oldest row may be a stray."""
    came, period = DELIVERED_COLUMN, f"date_trunc('{calendar.cadence}', {dates})"
    starts = f"""
        WITH _periods AS (SELECT {came}, {period} AS _at, count(*) _n, min({dates}) _first FROM _files GROUP BY ALL)
        SELECT a.{came}, min(b._first) FILTER (2 * b._n >= a._n) AS _from
        FROM _periods a JOIN _next USING ({came}) LEFT JOIN _periods b ON b.{came} = _then AND b._at = a._at
        WHERE _then IS NOT NULL GROUP BY 1"""
    is_covered = f"_rows.{dates} IS NULL OR _rows.{dates} >= c._from"
    return f"NOT EXISTS (FROM ({starts}) c WHERE c.{came} = _rows.{came} AND ({is_covered}))"


def _may_begin_again(resets: Resets, calendar: Calendar, keys: list[str]) -> Iterator[str]:
    for earlier, later in pairwise(keys):
        if resets.may_fall_between(calendar, calendar.period_of(earlier), calendar.period_of(later)):
            yield later


def _not_continued(identity: str, values: str, resets: list[str]) -> str:
    """A file replaces the one before it. A new month's may repeat a few old rows, so there it must repeat half."""
    came = DELIVERED_COLUMN
    may_reset = f"SELECT 1 FROM unnest([{', '.join(resets)}]::TEXT[]) r(_key) WHERE _key > n.{came} AND _key <= _then"
    continued = f"""
        WITH _pairs AS (SELECT *, EXISTS ({may_reset}) AS _may_reset FROM _next n),
        _ids AS (SELECT {came}, hash({identity}) AS _id, hash({values}) AS _all FROM _files)
        SELECT a.{came} FROM _ids a JOIN _pairs USING ({came})
        SEMI JOIN _ids b ON b.{came} = _then AND b._id = a._id AND (b._all = a._all OR NOT _may_reset)
        GROUP BY 1, _size, _may_reset HAVING 2 * count(*) >= _size OR NOT _may_reset"""
    return f"{came} NOT IN ({continued})"
