"""Another team's model: a copy of the version that their alias points at takes the place of training."""

from dataclasses import asdict
from pathlib import Path

from fullcount.assignment import Assignment
from fullcount.edges.pins import Pinner, Unready
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.model import FOLLOWED, Model
from fullcount.records import Artifact, Result
from fullcount.releases.findings import read_sighting
from fullcount.releases.managed import managed
from fullcount.site import Site, open_site
from orchestration_assets.models.kinds import Models
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.protocol.supply import Supplied, Supply


class _Sighted(Supply):
    def __init__(self, recipe: Recipe[Model] | None) -> None:
        self._recipe = recipe

    def pin(self, partition: str) -> Supplied | Unready:
        if self._recipe and not self._recipe.parts["version"]:
            return Unready(f"Waits for {self._recipe.spec.follows} to be seen in the registry.", is_news=True)
        return Supplied()


class FollowedModels(Models):
    declared = FOLLOWED
    output = "A copy of the version that another team's alias points at"

    def recipe(self, site: Site, asset: Asset) -> Recipe[Model]:
        with site.ledger.reading() as connection:
            version = read_sighting(connection, asset.name).version
        spec = self.spec_of(asset)
        return Recipe(spec, {"follows": spec.follows or "", "version": str(version or "")}, {})

    def supply(
        self, timeline: Timeline, asset: Asset, pinner: Pinner, recipe: Recipe[Model] | None, settle: float
    ) -> Supply:
        return _Sighted(recipe)

    def compute(self, recipe: Recipe[Model], assignment: Assignment) -> Result:
        with open_site(assignment.root) as site:
            copy = managed(site, assignment.asset).copy_of(int(recipe.parts["version"]))
        artifact = Artifact(copy.package, Path(assignment.store.path(copy.package)).stat().st_size)
        return Result(artifact, artifact.digest, rows_out=1, details={"copy": asdict(copy), "version": copy.version})

    def icon(self, spec: Model) -> str:
        return "mlflow"

    def other_inputs(self, spec: Model) -> list[str]:
        return [f"{spec.follows} in the registry"]
