"""A feed, as the engine, `explain` and `check` know it."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice

from asset_checks.history.identity import profile_parts
from fullcount.assignment import Assignment
from fullcount.digests import digest_of
from fullcount.edges.pins import Pinner
from fullcount.errors import FullcountError
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.base import Location
from fullcount.project.feed import FEED, Feed
from fullcount.project.reading import Reading
from fullcount.records import ROW_COUNT, Attempt, Result
from fullcount.secrecy import without_secrets
from fullcount.site import Site
from fullcount.user_code.identity import THIS_RELEASE, library_parts, sql_of
from orchestration_assets.feeds.comparison import compare_source
from orchestration_assets.feeds.edits import kept_by, obstacles, refusal_of, renamed
from orchestration_assets.feeds.fetches import Fetches
from orchestration_assets.feeds.meaning import SHIFTS_TIMES, source_part
from orchestration_assets.feeds.supply import Inbox
from orchestration_assets.lint.functions import require_name, require_signature
from orchestration_assets.lint.linter import Linter
from orchestration_assets.lint.shapes import Shape
from orchestration_assets.protocol.kind import AssetKind
from orchestration_assets.protocol.look import Look
from orchestration_assets.protocol.permission import Permission
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.protocol.recoveries import RUN, Case, Options, for_a_table, to_do_without
from orchestration_assets.protocol.supply import Supply
from orchestration_assets.tasks.key_parts import check_parts, own_checks, shape_part
from orchestration_assets.tasks.schema_columns import with_model_columns

_MOST_REFUSALS = 5
_ROW_COUNT = (
    "Every line of the files is accounted for, the producer's counts agree, and the delivery is not short "
    "against the feed's history or the version that is published."
)


class _ForItsFiles(Permission):
    def is_same_work(self, before: Attempt, draft: Attempt) -> bool:
        return {source.digest for source in before.sources} == {source.digest for source in draft.sources}


class Feeds(AssetKind[Feed]):
    declared = FEED
    output = "A checked table"
    group = "feeds"
    feeds_into = frozenset({"dataset", "model", "report", "effect"})

    def recipe(self, site: Site, asset: Asset) -> Recipe[Feed]:
        project, feed = site.project, self.spec_of(asset)
        feed = with_model_columns(project, feed.but(timezone=feed.timezone or project.settings.timezone))
        if feed.database:
            query = sql_of(project.root, feed.query)[0] if feed.query else None
            feed = feed.but(query=query, decimal_mark=feed.decimal_mark or ".")
        names = (*feed.key, *feed.segments, *filter(None, [feed.date_column]))
        if unknown := [name for name in names if name not in feed.stored_columns]:
            raise FullcountError(f"`{unknown[0]}` is not a column of {feed.pandera_model}.")
        checks = check_parts(project, feed) | profile_parts(feed)
        reading = digest_of(
            feed.model_dump(include=set(Reading.model_fields), exclude_defaults=True) | source_part(feed)
        )
        parts = {"schema": shape_part(feed.but(columns=feed.stored_columns)), "reading": reading}
        if feed.bad_rows:  # then the checks decide which rows are in the result
            parts["checks"] = digest_of([checks, feed.bad_rows])
        if kept_by(site, asset.name).shifts_times:
            parts[SHIFTS_TIMES] = "yes"
        parts |= library_parts(["pyarrow", "python_calamine"]) | THIS_RELEASE
        checks |= {"new files": feed.new_files} if feed.new_files else {}
        own, own_parts = own_checks(project, asset)
        placing = feed.model_dump(include={"files", "every", "start", "end", "new_files"})
        declared_key = digest_of([parts, placing, project.settings.timezone])[:16]
        return Recipe(
            feed, parts, checks | own_parts, own_checks=own, declared_key=declared_key, columns=feed.stored_columns
        )

    def supply(
        self, timeline: Timeline, asset: Asset, pinner: Pinner, recipe: Recipe[Feed] | None, settle: float
    ) -> Supply:
        if recipe and recipe.spec.is_fetched:
            return Fetches(timeline, asset.name, recipe)
        return Inbox(timeline, asset.name, recipe.parts if recipe else {}, settle)

    def permission(self, timeline: Timeline, asset: Asset) -> Permission:
        return _ForItsFiles(timeline, asset)

    def refusals(self, timeline: Timeline, assets: list[Asset]) -> Iterator[tuple[Location, str]]:
        yield from renamed(timeline, assets)
        for asset in assets:
            try:
                found = obstacles(timeline, asset.name, self.recipe(timeline.site, asset))
            except FullcountError:
                continue  # a run fails its partitions with the reason, and changes none
            yield from (
                refusal_of(asset.name, self.spec_of(asset), *each) for each in islice(found.items(), _MOST_REFUSALS)
            )

    def compute(self, recipe: Recipe[Feed], assignment: Assignment) -> Result:
        from orchestration_assets.feeds.task import compute

        return compute(recipe, assignment)

    def reaudit(self, recipe: Recipe[Feed], assignment: Assignment, stored: Result) -> Result | None:
        from orchestration_assets.feeds.task import reaudit

        return reaudit(recipe, assignment, stored)

    def poll(self, spec: Feed) -> timedelta | None:
        return spec.poll if spec.is_fetched else None

    def compare(self, site: Site, asset: Asset, deadline: float) -> Look:
        return compare_source(site, asset.name, lambda: self.recipe(site, asset))

    def checks(self, asset: Asset) -> dict[str, str]:
        return super().checks(asset) | {ROW_COUNT: _ROW_COUNT}

    def history(self, asset: Asset) -> Feed:
        return self.spec_of(asset)

    def needs_its_past(self, asset: Asset) -> bool:
        """Earlier files are judged without being published. A source would then have to be asked twice."""
        return self.spec_of(asset).is_fetched and super().needs_its_past(asset)

    def lint(self, linter: Linter, spec: Feed) -> Shape:
        feed = linter.with_schema(spec)
        with linter.catching("bad_function", ("python",)):
            if spec.python and (function := require_name(linter.project.root, spec.python)):
                require_signature(function, 0, [], linter.time_arguments)
        with linter.catching("bad_query", ("query",)):
            sql_of(linter.project.root, spec.query or "")
        shape = Shape(
            linter.binder.declared(feed.stored_columns), is_complete=feed is not spec or not spec.pandera_model
        )
        return linter.with_own_columns(feed, shape, segments=feed.segments)

    def recoveries(self, case: Case) -> Options:
        if case.is_published or case.fault or case.has_arrived:
            yield from for_a_table(case)
        elif self.spec_of(case.asset).is_fetched:
            yield f"When the period of {case.target} has ended", RUN
        else:
            yield f"When the file for {case.target} has arrived, as {self.spec_of(case.asset).files}", RUN
            yield from to_do_without(case)

    def icon(self, spec: Feed) -> str:
        return "csv" if spec.files else "sql" if spec.database else "python"

    def other_inputs(self, spec: Feed) -> Iterable[str]:
        return [without_secrets(spec.files) or (spec.table and f"the table {spec.table}") or spec.python or "a query"]
