"""What starts runs by itself: a schedule for each cadence, and the sensors."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import dagster as dg

from fullcount.partitions.timeline import Timeline
from fullcount.periods import Cadence
from fullcount.project.loader import refusal
from fullcount.site import Site, open_site
from orchestration_assets.engine.forecast import Survey, survey
from orchestration_assets.engine.refusals import refuse_harmful_edits
from orchestration_assets.engine.steps import Request
from orchestration_assets.runtime.dagster_private import ASSET_JOB, is_valid_cron_string
from orchestration_assets.runtime.selection import run_request
from orchestration_assets.runtime.step import SCHEDULE, SENSOR, TRIGGER_TAG, identifier_of
from sensors.alerts import alerts_sensor
from sensors.arrivals import arrivals_sensor
from sensors.heartbeat import heartbeat_sensor
from sensors.launcher import Launcher
from sensors.record import record_sensor

_WHEN_A_PERIOD_CLOSES = {
    Cadence.HOUR: "0 * * * *",
    Cadence.DAY: "0 0 * * *",
    Cadence.WEEK: "0 0 * * {weekday}",
    Cadence.MONTH: "0 0 1 * *",
}
_ADVERBS = {Cadence.HOUR: "hourly", Cadence.DAY: "daily", Cadence.WEEK: "weekly", Cadence.MONTH: "monthly"}


def schedules_of(site: Site, timeline: Timeline) -> list[dg.ScheduleDefinition]:
    """Assets without partitions, and with nothing partitioned upstream, go with the daily schedule."""
    project, schedules = site.project, []
    partitioned = project.with_downstream(name for name, asset in project.assets.items() if asset.cadence)
    for cadence, default in _WHEN_A_PERIOD_CLOSES.items():
        own = [name for name, asset in project.assets.items() if asset.cadence is cadence]
        weekdays = {(span.calendar.weekday + 1) % 7 for name in own if (span := timeline.span(name))}
        own += [name for name in project.assets if name not in partitioned and cadence is Cadence.DAY]
        if own:
            cron = project.settings.schedules.get(cadence) or default.format(
                weekday=",".join(map(str, sorted(weekdays)))
            )
            if not is_valid_cron_string(cron):
                raise refusal(
                    project,
                    ("schedules", cadence),
                    f"`{cron}` is not a cron line. Write it like `30 6 * * *`.",
                )
            schedules.append(
                dg.ScheduleDefinition(
                    name=f"{identifier_of(project.settings.name)}_{_ADVERBS[cadence]}",
                    description=f"Builds what is due for the {_ADVERBS[cadence]} assets, and retries what has failed.",
                    job_name=ASSET_JOB,
                    cron_schedule=cron,
                    execution_timezone=project.settings.timezone,
                    execution_fn=_tick(project.root, project.with_downstream(own)),
                    default_status=dg.DefaultScheduleStatus.RUNNING,
                )
            )
    return schedules


def sensors_of(site: Site) -> list[dg.SensorDefinition]:
    project, names = site.project, list(site.project.assets)
    launcher = Launcher(
        project, identifier_of(project.settings.name), ASSET_JOB, {TRIGGER_TAG: SENSOR}, partial(run_request, project)
    )
    sensors = [record_sensor(launcher), heartbeat_sensor(launcher)]
    if project.settings.alerts:
        sensors.append(alerts_sensor(project, launcher.prefix))
    if project.settings.arrivals.enabled:
        sensors.append(arrivals_sensor(launcher, lambda now: _survey(now, names, eager=False).due))
    return sensors


def _survey(timeline: Timeline, names: list[str], eager: bool) -> Survey:
    site = timeline.site
    known = tuple(name for name in site.project.assets if name in names)
    request = Request(known, settle=site.project.settings.arrivals.settle.total_seconds(), eager=eager)
    if not eager:  # a schedule's run fails with the reason, and raises an alert. A sensor would do so at each tick.
        refuse_harmful_edits(timeline)
    return survey(site, timeline, request)


def _tick(root: Path, names: list[str]) -> Callable[[dg.ScheduleEvaluationContext], dg.RunRequest | dg.SkipReason]:
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        # It asks what is due, not what time it is, so a missed tick or a clock change loses no partition.
        with open_site(root) as site:
            due = _survey(Timeline(site), site.project.with_upstream(names), eager=True).due
        return (
            run_request(site.project, list(due), {TRIGGER_TAG: SCHEDULE}) if due else dg.SkipReason("Nothing is due.")
        )

    return tick
