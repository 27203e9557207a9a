"""A dataset that a batch job makes, as far as it differs from other datasets."""

from collections.abc import Iterable
from dataclasses import replace

from fullcount.assignment import Assignment
from fullcount.project.asset import Asset
from fullcount.project.dataset import JOB, Dataset
from fullcount.project.job import Job
from fullcount.records import Attempt, Result
from fullcount.site import Site
from fullcount.wording import listed
from orchestration_assets.datasets.kind import Datasets
from orchestration_assets.jobs.identity import job_parts
from orchestration_assets.protocol.recipe import Recipe


class Jobs(Datasets):
    declared = JOB

    def recipe(self, site: Site, asset: Asset) -> Recipe[Dataset]:
        recipe = super().recipe(site, asset)
        parts = recipe.parts | job_parts(site.project.root, self._job(asset))
        return replace(recipe, parts=parts, checks=recipe.checks | {"states its size": recipe.spec.states_its_size})

    def compute(self, recipe: Recipe[Dataset], assignment: Assignment) -> Result:
        from orchestration_assets.jobs.task import compute

        return compute(recipe, assignment)

    def reaudit(self, recipe: Recipe[Dataset], assignment: Assignment, stored: Result) -> Result | None:
        from orchestration_assets.jobs.task import reaudit

        return reaudit(recipe, assignment, stored)

    def after_failure(self, site: Site, attempt: Attempt) -> Result:
        from fullcount.jobs.journal import job_details, newest_series

        return Result(
            details=job_details(
                newest_series(site.ledger, attempt.asset, attempt.partition, attempt.work_key or attempt.key)
            )
        )

    def after_run(self, site: Site, run_id: str, was_interrupted: bool) -> Iterable[str]:
        from fullcount.jobs.aftermath import after_run

        return after_run(site.ledger, run_id, was_interrupted)

    def contract(self, asset: Asset) -> dict[str, str]:
        job = self._job(asset)
        targets = ", then ".join(target["name"] for target in job.targets)
        return {
            "effects": f"Submits {'a Dataproc batch' if job.dataproc else 'a command'}, and finds it again by its id.",
            "fallback": (
                f"{targets}. A capacity error goes on to the next target, a transient one gets up to "
                f"{job.retry.attempts} tries on the same, and any other fails."
            ),
        }

    def outside_change(self, asset: Asset) -> str:
        job = self._job(asset)
        targets = listed([target["name"] for target in job.targets], 3)
        return f"starts a {'Dataproc batch' if job.dataproc else 'job'} on {targets}"

    def _job(self, asset: Asset) -> Job:
        job = self.spec_of(asset).job
        assert job
        return job
