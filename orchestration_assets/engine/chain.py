"""Build an asset that reads its own earlier partitions: each is planned when the one before it is on record."""

from collections.abc import Iterator
from pathlib import Path

from fullcount.workers.pool import Pool
from orchestration_assets.engine.asset_build import AssetBuild, Progress
from orchestration_assets.engine.planner import Planner


class Chain:
    def __init__(self, planner: Planner, force: bool, pool: Pool, scratch: Path) -> None:
        self._planner, self._force, self._pool, self._scratch = planner, force, pool, scratch

    def finish(self) -> Iterator[Progress]:
        planner, forced, idle = (
            self._planner,
            set(self._planner.in_range() if self._force else ()),
            Progress(self._planner.asset.name),
        )
        for key in planner.requested():
            (step,) = planner.plan([key], key in forced)
            if not step.draft:
                idle.add_idle(step)
                continue
            for progress in AssetBuild(planner, [step], self._pool, self._scratch).finish():
                yield progress
                if progress.overtaken:
                    return  # the whole chain is planned again
            planner.learn(key)
        yield idle
