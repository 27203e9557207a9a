"""What starts runs by itself: a schedule for each cadence, and the sensors."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import dagster as dg

from fullcount.digests import digest_of
from fullcount.ledger.reported import newest_ids, unreported
from fullcount.monitoring.ui_links import identifier_of
from fullcount.partitions.timeline import Timeline
from fullcount.periods import Cadence
from fullcount.project.loader import FILE_NAME, refusal
from fullcount.site import Site, open_site
from fullcount.user_code.identity import text_of
from orchestration_assets.engine.forecast import Survey, survey
from orchestration_assets.engine.refusals import refuse_harmful_edits
from orchestration_assets.engine.steps import Request
from orchestration_assets.kinds import kind_of
from orchestration_assets.protocol.look import Look
from orchestration_assets.runtime.agreement import disagreements
from orchestration_assets.runtime.dagster_private import ASSET_JOB, instance_id
from orchestration_assets.runtime.selection import run_request
from orchestration_assets.runtime.specs import asset_specs
from orchestration_assets.runtime.starters import ADVERBS, schedule_name, scheduled
from orchestration_assets.runtime.step import SCHEDULE, SENSOR
from sensors.alerts import alerts_sensor
from sensors.arrivals import arrivals_sensor
from sensors.checks import checks_sensor
from sensors.comparisons import comparison_sensor
from sensors.heartbeat import heartbeat_sensor
from sensors.launcher import TRIGGER_TAG, Launcher
from sensors.record import Comparison, record_sensor

_WHEN_A_PERIOD_CLOSES = {
    Cadence.HOUR: "0 * * * *",
    Cadence.DAY: "0 0 * * *",
    Cadence.WEEK: "0 0 * * {weekday}",
    Cadence.MONTH: "0 0 1 * *",
}


def schedules_of(timeline: Timeline) -> list[dg.ScheduleDefinition]:
    project, schedules = timeline.site.project, []
    for cadence, names in scheduled(project).items():
        spans = (timeline.span(name) for name in names if project.assets[name].cadence is cadence)
        weekdays = ",".join(map(str, sorted({(span.calendar.weekday + 1) % 7 for span in spans if span})))
        cron = project.settings.schedules.get(cadence) or _WHEN_A_PERIOD_CLOSES[cadence].format(weekday=weekdays)
        try:
            schedules.append(
                dg.ScheduleDefinition(
                    name=schedule_name(project, cadence),
                    description=f"Builds what is due for the {ADVERBS[cadence]} assets, and retries what has failed.",
                    job_name=ASSET_JOB,
                    cron_schedule=cron,
                    execution_timezone=project.settings.timezone,
                    execution_fn=_tick(project.root, names),
                    default_status=dg.DefaultScheduleStatus.RUNNING,
                )
            )
        except dg.DagsterInvalidDefinitionError:
            message = f"`{cron}` is not a cron line. Write it like `30 6 * * *`."
            raise refusal(project, ("schedules", cadence), message) from None
    return schedules


def sensors_of(timeline: Timeline) -> list[dg.SensorDefinition]:
    project = timeline.site.project
    names = list(project.assets)
    launcher = Launcher(project, identifier_of(project), ASSET_JOB, {TRIGGER_TAG: SENSOR}, run_request)
    comparison = Comparison(
        untold=lambda instance, site: unreported(site.ledger, instance_id(instance)),
        marks=partial(_marks, names),
        differs=lambda instance, now, name: bool(disagreements(instance, now, name)),
    )
    sensors = [record_sensor(launcher, comparison), heartbeat_sensor(launcher), checks_sensor(launcher)]
    for name, asset in project.assets.items():
        if poll := kind_of(asset).poll(asset.spec):
            sensors.append(comparison_sensor(launcher, name, poll, partial(_compare, name)))
    if project.settings.alerts:
        sensors.append(alerts_sensor(project, launcher.prefix))
    if project.settings.arrivals.enabled:
        sensors.append(arrivals_sensor(launcher, lambda now: _survey(now, names, eager=False).due))
    return sensors


def appearance(timeline: Timeline, specs: Iterable[dg.AssetSpec]) -> str:
    """Return a digest that changes when the UI would show other definitions."""
    shown = sorted((spec.key.path, spec.code_version, repr(spec.partitions_def)) for spec in specs)
    return digest_of([text_of(timeline.site.project.root, FILE_NAME), shown])


def _compare(name: str, site: Site, deadline: float) -> Look:
    """The project file may have changed since the sensor was defined."""
    asset = site.project.assets.get(name)
    if not (asset and kind_of(asset).poll(asset.spec)):
        return Look([])
    return kind_of(asset).compare(site, asset, deadline)


def _marks(names: list[str], instance: dg.DagsterInstance, timeline: Timeline) -> dict[str, str]:
    """Return for each asset a digest that changes whenever its comparison could come out differently."""
    specs = {name: spec for name, spec in asset_specs(timeline).items() if name in names}
    entries = [record.asset_entry for record in instance.get_asset_records([spec.key for spec in specs.values()])]
    run_ids = [entry.last_run_id for entry in entries if entry.last_run_id]
    endings = {run.run_id: run.status for run in instance.get_runs(dg.RunsFilter(run_ids))} if run_ids else {}
    told = {
        entry.asset_key.to_user_string(): [
            entry.last_materialization and entry.last_materialization.timestamp,
            entry.last_run_id,
            endings.get(entry.last_run_id or ""),
        ]
        for entry in entries
    }
    recorded, assets = newest_ids(timeline.site.ledger), timeline.site.project.assets
    return {
        name: digest_of(
            [
                [spec.code_version, repr(spec.deps), repr(spec.partitions_def)],
                [(told.get(other), recorded.get(other)) for other in (name, *assets[name].parents)],
            ]
        )[:12]
        for name, spec in specs.items()
    }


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
        if not due:
            return dg.SkipReason("Nothing is due.")
        return run_request(list(due), {TRIGGER_TAG: SCHEDULE}, context.repository_def)

    return tick
