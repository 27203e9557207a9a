"""All that differs between kinds of asset. The defaults suit a table that is computed from other assets.

Every command imports every kind, so a kind imports its task and other slow modules only when they are called for.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Any, ClassVar, Generic, cast

from asset_checks.outcomes import HISTORY_CHECKS, TABLE_CHECKS, Outcome, outcome_of
from fullcount.assignment import Assignment
from fullcount.decisions.renames import if_renamed, with_the_same_inputs
from fullcount.edges.pins import Pinner
from fullcount.effects.model import Effect
from fullcount.ledger.withdrawals import withdrawals
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset, Kind
from fullcount.project.base import Location
from fullcount.project.graph import Project
from fullcount.project.history import Compared
from fullcount.records import Attempt, Result, Status
from fullcount.site import Site
from orchestration_assets.lint.linter import Linter
from orchestration_assets.lint.shapes import Shape
from orchestration_assets.protocol.look import Look
from orchestration_assets.protocol.permission import Permission
from orchestration_assets.protocol.recipe import Recipe, Spec
from orchestration_assets.protocol.recoveries import Case, Options, for_a_table, for_an_unknown_effect
from orchestration_assets.protocol.supply import DeclaredInputs, Supply


class AssetKind(ABC, Generic[Spec]):
    declared: ClassVar[Kind]  # in the project file
    output: ClassVar[str]  # in words
    group: ClassVar[str]  # in Dagster, unless the asset names its own
    feeds_into: ClassVar[frozenset[str]] = frozenset()  # kinds whose presence makes an unread asset look forgotten
    reuses_earlier_results: ClassVar[bool] = True  # when a key comes back
    checked_when: ClassVar[tuple[Status, ...]] = (Status.PUBLISHED, Status.HELD)  # its checks have a result

    def spec_of(self, asset: Asset) -> Spec:
        return cast(Spec, asset.spec)

    # Its key

    @abstractmethod
    def recipe(self, site: Site, asset: Asset) -> Recipe[Spec]:
        """Run no user code in this process. Raise FullcountError if a file that it needs is missing or broken."""

    def supply(
        self, timeline: Timeline, asset: Asset, pinner: Pinner, recipe: Recipe[Spec] | None, settle: float
    ) -> Supply:
        return DeclaredInputs(pinner)

    def permission(self, timeline: Timeline, asset: Asset) -> Permission:
        return Permission(timeline, asset)

    def refusals(self, timeline: Timeline, assets: list[Asset]) -> Iterable[tuple[Location, str]]:
        """Say which edits of the project file cannot be applied to what these assets, all of this kind, have stored."""
        for asset, old in with_the_same_inputs(timeline.site, assets):
            if "effect" not in old.result.details and withdrawals(timeline.site.ledger, old.asset):
                harm = "what people have skipped or retracted would be built again"
                yield asset.location, if_renamed(old.asset, asset.name, harm)

    # Its task

    @abstractmethod
    def compute(self, recipe: Recipe[Spec], assignment: Assignment) -> Result:
        """Make and check one partition, in a worker."""

    def reaudit(self, recipe: Recipe[Spec], assignment: Assignment, stored: Result) -> Result | None:
        """Put a stored result through today's checks, in a worker. Return None to have it computed again."""
        return None

    def after_failure(self, site: Site, attempt: Attempt) -> Result:
        """Return what is known of a task that gave no result."""
        return Result()

    def after_run(self, site: Site, run_id: str, was_interrupted: bool) -> Iterable[str]:
        """Clear up once the run's workers have stopped, and return any warnings."""
        return ()

    # Its outside system

    def left_outside(self, site: Site, recipe: Recipe[Spec]) -> dict[str, str] | None:
        """Return the content that each partition has there, if that must follow what is served."""
        return None

    def clear(self, recipe: Recipe[Spec], assignment: Assignment) -> None:
        """Take a partition out of the outside system, in a worker."""
        raise NotImplementedError

    def poll(self, spec: Spec) -> timedelta | None:
        """Return the time between a sensor's comparisons, if there is something to compare."""
        return None

    def compare(self, site: Site, asset: Asset, deadline: float) -> Look:
        """Compare the record with the outside system, and change nothing there. The deadline is monotonic time."""
        return Look([])

    # Its checks

    def checks(self, asset: Asset) -> dict[str, str]:
        """Return each check's description, by its name."""
        own = {name: check.in_words for name, check in asset.checks.items()}
        return TABLE_CHECKS | (HISTORY_CHECKS if self.history(asset) else {}) | own

    def outcome(self, check: str, attempt: Attempt, was_checked: bool) -> Outcome:
        if check in TABLE_CHECKS or check in HISTORY_CHECKS:
            return outcome_of(check, attempt, was_checked)
        if not attempt.result.artifact:
            return Outcome(False, "It was not evaluated, because the table has faults of other kinds.", is_warning=True)
        return replace(outcome_of(check, attempt, was_checked), rows=attempt.result.own_failures.get(check, ()))

    def history(self, asset: Asset) -> Compared | None:
        """Return the settings by which each partition is compared with the earlier ones, if it is."""
        return None

    def needs_its_past(self, asset: Asset) -> bool:
        """Say whether its earlier partitions, and what they read, must be built for a later one to be judged."""
        return bool((compared := self.history(asset)) and compared.history.is_on)

    # Its lint

    @abstractmethod
    def lint(self, linter: Linter, spec: Spec) -> Shape | None:
        """Report mistakes to the linter, and return the columns of the asset's own rows."""

    def obstacles(self, timeline: Timeline, asset: Asset) -> Iterable[tuple[str, str]]:
        """Say what a run would refuse to build it for, by kind of finding, where that depends on its partitions."""
        return ()

    # Its recoveries

    def recoveries(self, case: Case) -> Options:
        return for_a_table(case)

    def effect_recoveries(self, asset: Asset, effect: Effect) -> Options:
        """Say what can be done about one of the asset's effects that is unknown, or is the newest for its target."""
        return for_an_unknown_effect(effect)

    # How it is shown

    @abstractmethod
    def icon(self, spec: Spec) -> str:
        """Return one of the kinds that Dagster has an icon for."""

    def contract(self, asset: Asset) -> dict[str, str]:
        """Return the terms in which its contract differs from a table's."""
        return {}

    def other_inputs(self, spec: Spec) -> Iterable[str]:
        """Name what it reads besides assets."""
        return ()

    def outside_change(self, asset: Asset) -> str | None:
        """Say in a few words what it does to an outside system."""
        return None

    def metadata(self, project: Project, attempt: Attempt) -> dict[str, Any]:
        """Return what Dagster shows of a published partition, besides the usual."""
        return {}

    def evidence(self, attempt: Attempt) -> dict[str, Any]:
        """Return what `explain` shows of an attempt, besides the usual."""
        return {}
