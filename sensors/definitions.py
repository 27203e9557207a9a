"""Have Dagster's UI load the definitions again when they have changed."""

import json
import os
import urllib.request
from collections.abc import Callable

import dagster as dg

from fullcount.errors import FullcountError
from fullcount.project.graph import Project

UI_VARIABLE = "FULLCOUNT_DAGSTER_UI"  # set by `fullcount dev`
_RELOAD = """mutation ($name: String!) {
  reloadRepositoryLocation(repositoryLocationName: $name) { __typename ... on Error { message } }
}"""
_SECONDS_APART, _SECONDS_TO_RELOAD = 5, 50


def definitions_sensor(
    project: Project, prefix: str, loaded: str, current: Callable[[], str], validate: Callable[[], None]
) -> dg.SensorDefinition:
    """`loaded` is a digest of the definitions that this sensor is a part of, and `current` gives today's."""

    @dg.sensor(
        name=f"{prefix}_definitions",
        description="Reloads the code location when the project file, an asset's code or its partitions have changed.",
        minimum_interval_seconds=_SECONDS_APART,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def definitions(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        url = os.environ.get(UI_VARIABLE) or project.settings.watchdog.dagster_url
        if not (url and context.code_location_origin):
            return dg.SkipReason("To have the definitions reloaded for you, set `dagster_url` under `watchdog`.")
        try:
            # The daemon may have a code server of its own, which it reloads itself. The cursor is what the UI has.
            if (now := current()) == (context.cursor or loaded):
                context.update_cursor(now)
                return dg.SkipReason("The definitions are up to date.")
            validate()  # a location that fails to load has no sensors, so nothing would reload it when it is mended
            _reload(url, context.code_location_origin.location_name)
        except (FullcountError, dg.DagsterError, OSError, ValueError) as error:
            return dg.SkipReason(f"The definitions were not reloaded: {error}")
        context.update_cursor(now)
        return dg.SkipReason("The definitions were reloaded.")

    return definitions


def _reload(url: str, location: str) -> None:
    body = json.dumps({"query": _RELOAD, "variables": {"name": location}}).encode()
    request = urllib.request.Request(f"{url}/graphql", body, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=_SECONDS_TO_RELOAD) as response:
        answer = (json.load(response).get("data") or {}).get("reloadRepositoryLocation") or {}
    if answer.get("__typename") != "WorkspaceLocationEntry":
        raise FullcountError(answer.get("message", f"{url} has refused."))
