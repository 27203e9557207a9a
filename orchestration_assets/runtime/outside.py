"""The definitions for what lies outside the store: registry aliases, effects, and people's approvals."""

from collections.abc import Iterator
from typing import Literal

import dagster as dg
from pydantic import Field

from asset_checks.registry_results import CHECKS, registry_events, registry_key
from fullcount.edges.waits import answer_wait, asset_to_decide_on
from fullcount.errors import UsageError
from fullcount.partitions.timeline import Timeline
from fullcount.project.graph import Project
from fullcount.project.release import release_of
from fullcount.releases.managed import managed
from fullcount.releases.resolution import reconcile_model
from fullcount.site import open_site
from orchestration_assets.runtime.step import identifier_of
from sensors.effects import effects_sensor
from sensors.registry import registry_sensor


class Answer(dg.Config):
    asset: str = Field(description="The model, or any other asset that waits for an approval.")
    decision: Literal["approve", "reject"]
    author: str = Field(description="Your name, as the project file lists it. Dagster does not verify it.")
    reason: str
    partition: str = ""
    request: str = Field(default="", description="The code in the waiting message. With it, nothing newer is decided.")


def outside_definitions(project: Project) -> dg.Definitions:
    prefix, assets = identifier_of(project.settings.name), project.assets.values()
    sensors = [registry_sensor(project, prefix, name) for name in project.releases]
    sensors += [effects_sensor(project, prefix)] if project.settings.effects else []
    asks_people = any(asset.asks_people for asset in assets)
    return dg.Definitions(
        assets=[_alias(project, name) for name in project.releases],
        asset_checks=[_alias_checks(project, name) for name in project.releases],
        sensors=sensors,
        jobs=[_decide_job(project, prefix)] if asks_people else [],
    )


def _alias(project: Project, name: str) -> dg.AssetSpec:
    return dg.AssetSpec(
        registry_key(name),
        deps=[release_of(name)],
        description=f"{name}@{project.releases[name].alias} as it is in the registry, whoever has moved it.",
        group_name=project.assets[name].spec.group or "models",
        kinds={"mlflow"},
    )


def _alias_checks(project: Project, name: str) -> dg.AssetChecksDefinition:
    """The sensor keeps these up to date. To run them is to look right now."""
    specs = [dg.AssetCheckSpec(check, asset=registry_key(name), description=text) for check, text in CHECKS.items()]

    @dg.multi_asset_check(name=f"look_at_{name}", specs=specs, can_subset=True)
    def look(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        with open_site(project.root) as site:
            reconcile_model(managed(site, name, context.run.run_id), probe=True)
            events = list(registry_events(site, name))
        for event in events:
            if (
                isinstance(event, dg.AssetCheckEvaluation)
                and event.asset_check_key in context.selected_asset_check_keys
            ):
                yield dg.AssetCheckResult(
                    passed=event.passed,
                    check_name=event.check_name,
                    severity=event.severity,
                    description=event.description,
                )

    return look


def _decide_job(project: Project, prefix: str) -> dg.JobDefinition:
    @dg.op(name=f"{prefix}_answer")
    def answer(context: dg.OpExecutionContext, config: Answer) -> None:
        try:
            if not (config.author.strip() and config.reason.strip()):
                raise UsageError("Give your name and a reason.")
            with open_site(project.root) as site:
                asset = asset_to_decide_on(site, config.asset)
                partition, via = Timeline(site).key(asset, config.partition), f"Dagster run {context.run.run_id}"
                given = (config.decision, config.reason, config.author, config.request, via)
                decision = answer_wait(site, asset, partition, *given)
        except UsageError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        context.log.info(f"Recorded: {decision.author} {decision.kind}s. {decision.details['asked']}")

    @dg.job(
        name=f"{prefix}_decide",
        description="Approve or reject what an asset is waiting with. Fill in the launchpad, and launch.",
        config=dg.ConfigMapping(
            lambda given: {"ops": {answer.name: {"config": given}}}, Answer.to_config_schema().as_field().config_type
        ),
        executor_def=dg.in_process_executor,
    )
    def decide() -> None:
        answer()

    return decide
