"""One run over the requested assets."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from fullcount.destinations.outlets import refresh_outlets
from fullcount.errors import FullcountError
from fullcount.ledger import tables
from fullcount.ledger.runs import Counts, Ending, begin_run, end_run, runs_where
from fullcount.partitions.timeline import Timeline
from fullcount.records import Attempt, Status, Work
from fullcount.releases.resolution import look_at_champions
from fullcount.site import Site
from fullcount.workers.brood import Brood
from fullcount.workers.liveness import present
from fullcount.workers.pool import Pool
from orchestration_assets.engine.asset_build import AssetBuild, Progress
from orchestration_assets.engine.chain import Chain
from orchestration_assets.engine.planner import Planner
from orchestration_assets.engine.recheck import checked_again
from orchestration_assets.engine.refusals import refuse_harmful_edits
from orchestration_assets.engine.rounds import Rounds
from orchestration_assets.engine.rules import NO_PARTITION
from orchestration_assets.engine.steps import Request
from orchestration_assets.kinds import kind_of
from orchestration_assets.preload import PRELOAD

_MOST_ROUNDS = 20
_COUNTED = ("built", "reused", "held", "failed")


@dataclass
class Totals:
    """What a run did to one asset."""

    partitions: Counter[str] = field(default_factory=Counter)
    rows_in: int = 0
    rows_out: int = 0
    ignored_columns: dict[str, None] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    published: list[str] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)  # since they are partitions no more

    def add(self, progress: Progress) -> None:
        self.partitions.update("reused" if head.status == Status.PUBLISHED else head.status for head in progress.kept)
        recorded = [attempt for attempt in progress.recorded if not attempt.is_interim]
        self.partitions.update(map(_outcome, recorded))
        self.published += [attempt.partition for attempt in recorded if attempt.status is Status.PUBLISHED]
        self.withdrawn += [attempt.partition for attempt in recorded if attempt.note == NO_PARTITION]
        self.partitions[Status.WAITING] += len(progress.waiting)
        self.notices += progress.notices
        for attempt in recorded:
            self.ignored_columns |= dict.fromkeys(attempt.result.ignored_columns)
            self.rows_in += attempt.result.rows_in
            self.rows_out += attempt.result.rows_out if attempt.status is Status.PUBLISHED else 0


class Listener(Protocol):
    def report(self, progress: Progress) -> None: ...

    def close(self, name: str) -> None:
        """Hear that an asset has had its turn."""


class Build:
    def __init__(self, timeline: Timeline, request: Request, run_id: str, pool: Pool, scratch: Path) -> None:
        self.site, self.timeline, self.request, self.run_id = timeline.site, timeline, request, run_id
        self.totals = {name: Totals() for name in request.assets}
        self.on_progress: Callable[[Progress], None] = lambda _: None
        self.error: BaseException | None = None
        self.is_complete = False
        self._pool, self._scratch = pool, scratch
        self._started: dict[str, AssetBuild | Chain | Rounds] = {}
        self._to_come = set(request.assets)

    @property
    def counts(self) -> Counts:
        return {name: {what: totals.partitions[what] for what in _COUNTED} for name, totals in self.totals.items()}

    def run(self, names: list[str], listener: Listener | None = None) -> None:
        """Bring the assets up to date, in order."""
        self.read_ahead(names)
        for name in names:
            for progress in self.advance(name):
                if listener:
                    listener.report(progress)
            if listener:
                listener.close(name)

    def read_ahead(self, names: list[str]) -> None:
        """Say which assets will be advanced, and start reading their feeds meanwhile. It publishes nothing."""
        self._to_come = set(names)
        for name in names:
            asset = self.site.project.assets[name]
            if asset.kind.is_delivered and not asset.parents and name not in self._started:
                self._started[name] = self._start(name, self.timeline)

    def advance(self, name: str) -> Iterator[Progress]:
        """Bring one asset up to date. Its inputs must have had their turn."""
        if name not in self._started:
            self._start_what_is_ready()
        build = self._started.pop(name)
        self._to_come.remove(name)
        for _ in range(_MOST_ROUNDS):
            overtaken: list[str] = []
            for progress in build.finish():
                overtaken += progress.overtaken
                self.count(progress)
                yield progress
            if not overtaken:
                return
            build = self._start(name, Timeline(self.site), overtaken)
        raise FullcountError(f"Other runs kept publishing {name} while this one tried to. Run again.")

    def check_again(self, name: str) -> list[Attempt]:
        """Return verdicts that are not put on record."""
        planner = Planner(self.timeline, self.request, self.site.project.assets[name], self.run_id)
        return list(checked_again(planner, self.run_id, self._pool, self._scratch))

    @contextmanager
    def keeping_errors(self) -> Iterator[None]:
        """Dagster keeps only an error's text, and the command line needs the error itself."""
        try:
            yield
        except BaseException as error:
            self.error = error
            raise
        self.is_complete = True

    def count(self, progress: Progress) -> None:
        self.totals[progress.asset].add(progress)
        self.on_progress(progress)

    def _start_what_is_ready(self) -> None:
        """So that assets which do not depend on each other are computed side by side."""
        for name, asset in self.site.project.assets.items():
            if name in self._to_come and name not in self._started and self._to_come.isdisjoint(asset.parents):
                self._started[name] = self._start(name, self.timeline)

    def _start(self, name: str, timeline: Timeline, again: list[str] | None = None) -> AssetBuild | Chain | Rounds:
        look_at_champions(self.site, self.site.project.assets[name])
        planner = Planner(timeline, self.request, self.site.project.assets[name], self.run_id)
        force = self.request.force and not again
        if planner.asset.reads_itself:
            return Chain(planner, force, self._pool, self._scratch)
        if planner.supply.is_fetched:
            return Rounds(planner, again or planner.requested(), force, self._pool, self._scratch)
        steps = planner.plan(again or planner.requested(), force)
        return AssetBuild(planner, steps, self._pool, self._scratch)


def pool_for(site: Site, spare: Brood | None = None) -> Pool:
    return Pool(site.project.root, site.project.settings.workers, PRELOAD, spare)


@contextmanager
def open_build(site: Site, request: Request, run_id: str, pool: Pool | None = None) -> Iterator[Build]:
    """Yield a build that is on record as running until the block ends."""
    with present(site, run_id) as scratch, closing(pool or pool_for(site)) as workers:
        refuse_harmful_edits(timeline := Timeline(site))
        earlier = runs_where(site.ledger, tables.runs.c.id == run_id)  # a Dagster run may have several steps of ours
        begin_run(site.ledger, run_id, request.trigger)
        build, ending = Build(timeline, request, run_id, workers, scratch), Ending.INTERRUPTED
        try:
            yield build
            ending = Ending.FINISHED
        except Exception:  # Ctrl-C and Dagster's Terminate are no Exceptions
            ending = Ending.CRASHED
            raise
        finally:
            workers.close()
            _clear_up(site, run_id, ending)
            refresh_outlets(site)
            end_run(site.ledger, run_id, ending, (earlier[0].counts if earlier else {}) | build.counts)


def _clear_up(site: Site, run_id: str, ending: Ending) -> None:
    for kind in dict.fromkeys(map(kind_of, site.project.assets.values())):
        for warning in kind.after_run(site, run_id, ending is Ending.INTERRUPTED):
            print(warning, file=sys.stderr)


def _outcome(attempt: Attempt) -> str:
    if attempt.status is not Status.PUBLISHED:
        return attempt.status
    return "built" if attempt.work in (Work.BUILT, Work.REJUDGED) else "reused"
