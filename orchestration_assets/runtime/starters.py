"""Which schedule builds which assets, and how each asset says so."""

from fullcount.monitoring.ui_links import identifier_of
from fullcount.periods import Cadence
from fullcount.project.graph import Project
from orchestration_assets.kinds import kind_of

ADVERBS = {Cadence.HOUR: "hourly", Cadence.DAY: "daily", Cadence.WEEK: "weekly", Cadence.MONTH: "monthly"}


def schedule_name(project: Project, cadence: Cadence) -> str:
    return f"{identifier_of(project)}_{ADVERBS[cadence]}"


def scheduled(project: Project) -> dict[Cadence, list[str]]:
    """Assets without partitions, and with nothing partitioned upstream, go with the daily schedule."""
    partitioned = set(project.with_downstream(name for name, asset in project.assets.items() if asset.cadence))
    found: dict[Cadence, list[str]] = {cadence: [] for cadence in Cadence}
    for name, asset in project.assets.items():
        if asset.cadence or name not in partitioned:
            found[asset.cadence or Cadence.DAY].append(name)
    return {cadence: project.with_downstream(names) for cadence, names in found.items() if names}


def started_by(project: Project) -> dict[str, str]:
    schedules, sensor = scheduled(project), f"the sensor {identifier_of(project)}"
    sentences = {}
    for name, asset in project.assets.items():
        cause = "its source has changed" if asset.kind.is_delivered else "an input or its code has changed"
        starters = [f"{sensor}_arrivals, when {cause}"] if project.settings.arrivals.enabled else []
        if kind_of(asset).poll(asset.spec):
            starters.append(f"{sensor}_compare_{name}, when the outside system differs")
        starters += [f"the schedule {schedule_name(project, c)}" for c, names in schedules.items() if name in names]
        sentences[name] = "; ".join(starters)
    return sentences
