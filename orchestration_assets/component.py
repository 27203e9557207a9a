"""A fullcount project as a component of a `dg` project."""

import dagster as dg
from pydantic import Field

from orchestration_assets.definitions import definitions_of
from orchestration_assets.resource import FullcountResource


class FullcountComponent(dg.Component, dg.Model, dg.Resolvable):
    """The assets, checks, schedules and sensors of a fullcount project, and the resource that reads its tables."""

    project: str = Field(default=".", description="The folder that has fullcount.yaml, from that of defs.yaml.")
    resource_key: str | None = Field(default="fullcount", description="The name of its resource, or null for none.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        root = (context.path / self.project).resolve()
        resources = {self.resource_key: FullcountResource(project=str(root))} if self.resource_key else {}
        return dg.Definitions.merge(definitions_of(root), dg.Definitions(resources=resources))
