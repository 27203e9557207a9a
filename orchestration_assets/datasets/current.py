"""The state that a feed's deliveries add up to. Each run goes on from the last state, if its deliveries still stand."""

from dataclasses import replace
from typing import cast

from fullcount.assignment import Assignment
from fullcount.digests import digest_of
from fullcount.ledger.attempts import attempts_by_id, head_of
from fullcount.project.asset import Asset
from fullcount.project.dataset import Dataset
from fullcount.project.delivery import CURRENT, DELIVERED_COLUMN, CurrentState, Meaning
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
        return Recipe(spec, parts, {}, {"file column": feed.file_column or ""})

    def compute(self, recipe: Recipe[Dataset], assignment: Assignment) -> Result:
        from orchestration_assets.datasets.task import compute

        spec, (read,) = cast(CurrentState, recipe.spec), assignment.inputs
        state, done = _last_state(recipe, assignment)
        pins = (state, *read.pins[done:]) if state else read.pins
        query = _query(spec, recipe.texts["file column"], read.pins[done - 1].partition if state else None)
        recipe = replace(recipe, spec=spec.but(sql=query), texts={"sql": query})
        return compute(recipe, replace(assignment, inputs=(replace(read, pins=pins),)))

    def lint(self, linter: Linter, spec: Dataset) -> Shape:
        return linter.check_query(spec, _query(cast(CurrentState, spec), "", None), ("delivery",))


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


def _query(spec: CurrentState, file_column: str, state_until: str | None) -> str:
    """With `state_until`, the input also has the rows of the state up to that partition."""
    from fullcount.store.sql import identifier, literal

    delivery, came = spec.delivery, DELIVERED_COLUMN
    since, own = (f"coalesce({came}, {PARTITION_COLUMN})", f", {came}") if state_until else (PARTITION_COLUMN, "")
    rows = f"SELECT * EXCLUDE ({PARTITION_COLUMN}{own}), {since} AS {came} FROM {identifier(spec.inputs[0].name)}"
    identity, steps = ", ".join(map(identifier, spec.identity)), [f"_rows AS ({rows})"]
    kept = ["true"]
    if delivery.kind is Meaning.ROLLING:  # a later window replaces all that it covers
        dates = identifier(delivery.date_column or "")
        later = f"min(min({dates})) OVER (ORDER BY {came} ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)"
        steps.append(f"_covered AS (SELECT {came}, {later} AS _from FROM _rows GROUP BY {came})")
        kept.append(f"(SELECT _from IS NULL OR {dates} < _from FROM _covered c WHERE c.{came} = _rows.{came})")
    if delivery.kind is Meaning.CUMULATIVE:  # a file replaces the one before it, unless it has begun again
        added = ", ".join(map(identifier, filter(None, [came, file_column])))
        same, until = identity or f"*COLUMNS(* EXCLUDE ({added}))", literal(state_until or "")
        last = f"SELECT coalesce(max({came}), '') FROM _rows WHERE {came} <= {until}"
        steps.append(f"_ids AS (SELECT {came}, hash({same}) AS _id FROM _rows WHERE {came} >= ({last}))")
        steps.append(f"_next AS (SELECT {came}, lead({came}) OVER (ORDER BY {came}) AS _then FROM _ids GROUP BY 1)")
        replaced = f"_ids a JOIN _next USING ({came}) SEMI JOIN _ids b ON b.{came} = _then AND b._id = a._id"
        kept.append(f"{came} NOT IN (SELECT {came} FROM {replaced})")
    if identity and delivery.kind is not Meaning.SNAPSHOT:
        newest = ", ".join(f"{name} DESC" for name in (came, *map(identifier, delivery.order_by)))
        steps.append(
            f"_newest AS (FROM _rows QUALIFY row_number() OVER (PARTITION BY {identity} ORDER BY {newest}) = 1)"
        )
    if delivery.deleted_when:
        kept.append(f"({delivery.deleted_when}\n) IS NOT TRUE")
    source = "_newest AS _rows" if steps[-1].startswith("_newest") else "_rows"
    return f"WITH {', '.join(steps)} SELECT * FROM {source} WHERE {' AND '.join(kept)} ORDER BY {identity or 'ALL'}"
