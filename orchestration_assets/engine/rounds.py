"""Build a feed whose source must be asked: some partitions are loaded while the next are fetched."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fullcount.workers.pool import Pool
from orchestration_assets.engine.asset_build import AssetBuild, Progress
from orchestration_assets.engine.planner import Planner


class Rounds:
    def __init__(self, planner: Planner, keys: list[str], force: bool, pool: Pool, scratch: Path) -> None:
        self._planner, self._keys, self._force, self._pool, self._scratch = planner, sorted(keys), force, pool, scratch

    def finish(self) -> Iterator[Progress]:
        supply, done = self._planner.supply, 0
        due = list(self._planner.to_fetch(self._keys, self._force, looks_again=True))
        for fetched in supply.fetch(due, self._force, self._pool, self._scratch):
            stop = bisect_right(self._keys, fetched[-1]) if fetched else done
            yield from self._build(self._keys[done:stop])
            done = stop
        yield from self._build(self._keys[done:])

    def _build(self, keys: list[str], is_after_an_interim: bool = False) -> Iterator[Progress]:
        planner, recorded, again = self._planner, [], []
        for progress in AssetBuild(planner, planner.plan(keys, self._force), self._pool, self._scratch).finish():
            recorded += progress.recorded
            # What was fetched is still at hand for the step that follows an interim.
            interims = {made.partition for made in progress.recorded if made.is_interim and not is_after_an_interim}
            again += sorted(interims)
            yield replace(progress, overtaken=[key for key in progress.overtaken if key not in interims])
        for attempt in recorded:  # the next round is judged against these
            planner.learn(attempt.partition)
        ours = {attempt.id for attempt in recorded}
        if again := [key for key in again if planner.heads[key].attempt_id in ours]:
            yield from self._build(again, is_after_an_interim=True)
