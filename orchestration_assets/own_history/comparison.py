"""Judge a team's partitions as a feed's are judged, in a ledger that lasts for one run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import dagster as dg

from asset_checks.history.rhythm import RHYTHMS
from asset_checks.judge import Judge
from fullcount.assignment import Assignment
from fullcount.ledger.attempts import heads_of
from fullcount.ledger.decisions import ACCEPT, Decision
from fullcount.periods import Calendar
from fullcount.project.asset import Asset
from fullcount.project.dataset import DATASET
from fullcount.project.graph import Project
from fullcount.project.history import Compared
from fullcount.project.settings import Settings
from fullcount.project.task import TaskSettings
from fullcount.records import Attempt, Status, Work
from fullcount.site import Site, open_site
from orchestration_assets.own_history.measuring import measured
from orchestration_assets.own_history.memory import Memory
from orchestration_assets.own_history.periods import Period


class Acceptance(NamedTuple):
    reason: str
    once: bool


@dataclass(frozen=True)
class Comparison:
    context: dg.AssetCheckExecutionContext
    check: dg.AssetCheckKey
    declared: Compared
    calendar: Calendar
    rows_of: Callable[[Period], object]

    @property
    def _name(self) -> str:
        return self.check.asset_key.to_user_string()

    def verdicts(
        self, earlier: list[Period], asked: list[Period], acceptance: Acceptance | None
    ) -> Iterator[tuple[Period, Attempt, int]]:
        """Yield each with the number of good partitions before it. `earlier` are read if they are not known yet."""
        if not asked:
            return
        # Twice as far as history reaches, since it passes over holidays and failed partitions.
        numbers = range(asked[0].number - 2 * RHYTHMS[self.calendar.cadence].depth, asked[-1].number + 1)
        memory = Memory(self.context.instance, self.check, map(self.calendar.key, numbers))
        with TemporaryDirectory() as folder, open_site(Project(Path(folder), Settings(name=self._name), {})) as site:
            memory.recall(site, self._name)
            judge = self._judge(site)
            for period in (period for period in earlier if self.calendar.key(period.number) not in memory):
                if attempt := self._measured_if_possible(site, period):
                    memory.keep(judge.verdict(attempt))
            for period in asked:
                judged = judge.verdict(attempt := self._measured(site, period))
                if acceptance and judged.can_be_accepted:
                    memory.keep(judged, self._decision(judged, acceptance))
                    memory.recall(site, self._name)
                    judged = (judge := self._judge(site)).verdict(attempt)  # a judge takes each partition once
                memory.keep(judged)
                yield period, judged, memory.passed_before(judged.partition)

    def _judge(self, site: Site) -> Judge:
        asset = Asset(self._name, DATASET, TaskSettings(), ())
        return Judge(site, asset, self.calendar, heads_of(site.ledger, self._name), self.declared)

    def _measured(self, site: Site, period: Period) -> Attempt:
        key, folder = self.calendar.key(period.number), site.project.root
        assignment = Assignment(folder, site.store, folder, self.calendar.zone, self._name, key, period.interval)
        result = measured(self.declared, assignment, self.rows_of(period))
        return Attempt(self._name, key, "", Status.FAILED, datetime.now(UTC), Work.BUILT, result.content, result=result)

    def _measured_if_possible(self, site: Site, period: Period) -> Attempt | None:
        """An old partition may have been deleted, which is no fault of the one that is being checked."""
        try:
            return self._measured(site, period)
        except Exception as error:
            self.context.log.info(f"Nothing is learnt from {period.partition}, which cannot be read: {error}")
            return None

    def _decision(self, held: Attempt, acceptance: Acceptance) -> Decision:
        details: dict[str, object] = {"once": acceptance.once}
        details |= {"signals": held.evidence["signals"]} if "signals" in held.evidence else {}
        author = f"run {self.context.run.run_id[:8]}"
        return Decision(ACCEPT, self._name, held.partition, held.result.content, acceptance.reason, author, details)
