"""The job through which a person decides in the UI. It runs the command itself, so that the two cannot differ."""

import os
import subprocess
import sys
from typing import Any

import dagster as dg
from pydantic import Field

from asset_checks.registry_results import open_drift
from fullcount.edges.waits import APPROVE, REJECT, answer_wait, asset_to_decide_on
from fullcount.errors import FullcountError, UsageError, suggestion
from fullcount.monitoring.ui_links import COMMANDS, DRIFT_RESTORE, Command, identifier_of
from fullcount.partitions.timeline import Timeline
from fullcount.project.graph import Project
from fullcount.project.loader import PROJECT_VARIABLE
from fullcount.project.release import release_of
from fullcount.site import Site, open_site


class Answer(dg.Config):
    decision: str = Field(description=f"One of {', '.join(COMMANDS)}.")
    author: str = Field(description="Your name. For an approval, as the project file lists it. It is not verified.")
    reason: str = Field(description="Why. It is kept in the ledger with your name.")
    asset: str = Field(default="", description="For waive, rollback and adopt, and to restore an alias: the model.")
    partition: str = Field(default="", description='In quotes, like "2025-03-05". For a range, the first one.')
    once: bool = Field(default=False, description="accept: a one-off, from which the checks learn nothing.")
    to: str = Field(default="", description="retract, rescore: the last partition. rollback: the version. In quotes.")
    all: bool = Field(default=False, description="retract: every partition.")
    file: str = Field(default="", description="remove: the archived file.")
    shift_times: bool = Field(default=False, description="keep: stored clock times were meant in the new time zone.")
    request: str = Field(default="", description="approve, reject: the code in the request, to answer only that one.")
    signal: str = Field(default="", description="signal: its name.")
    gate: str = Field(default="", description="waive: the gate.")
    duration: str = Field(default="", description="waive: until it expires, like 12h or 7d.")
    any_candidate: bool = Field(default=False, description="waive: also for later candidates.")
    effect: str = Field(default="", description="settle, compensate: the effect's number, in quotes.")
    applied: bool = Field(default=False, description="settle: whether you found it in the outside system.")


def decide_job(project: Project) -> dg.JobDefinition:
    prefix = identifier_of(project)

    @dg.op(name=f"{prefix}_answer")
    def answer(context: dg.OpExecutionContext, config: Answer) -> None:
        try:
            with open_site(project.root) as site:
                context.log.info(_decide(site, config, context.run.run_id))
        except FullcountError as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    @dg.job(
        name=f"{prefix}_decide",
        description=f"Takes a decision, with your name and a reason: {', '.join(COMMANDS)}.",
        config=dg.ConfigMapping(
            lambda given: {"ops": {answer.name: {"config": given}}}, Answer.to_config_schema().as_field().config_type
        ),
        executor_def=dg.in_process_executor,
    )
    def decide() -> None:
        answer()

    return decide


def _decide(site: Site, given: Answer, run_id: str) -> str:
    if not (given.author.strip() and given.reason.strip()):
        raise UsageError("Give your name and a reason.")
    if given.decision not in COMMANDS:
        raise UsageError(f"`{given.decision}` is not a decision. {suggestion(given.decision, COMMANDS)}")
    is_about_an_alias = given.decision == "restore" and open_drift(site, release_of(given.asset))
    arguments = _arguments(DRIFT_RESTORE if is_about_an_alias else COMMANDS[given.decision], given)
    if given.decision in (APPROVE, REJECT):  # an approval also records the way by which it came
        asset = asset_to_decide_on(site, given.asset)
        partition, terms = Timeline(site).key(asset, given.partition), (given.reason, given.author, given.request)
        decision = answer_wait(site, asset, partition, given.decision, *terms, f"Dagster run {run_id}")
        return f"Recorded: {decision.author} {decision.kind}s. {decision.details['asked']}"
    done = subprocess.run(
        [sys.executable, "-P", "-m", "fullcount_cli", *arguments],
        env=os.environ | {PROJECT_VARIABLE: str(site.project.root), "LOGNAME": given.author},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise FullcountError(done.stdout.strip())
    return done.stdout.strip()


def _arguments(command: Command, given: Answer) -> list[str]:
    """No field can turn into an option: each value is joined to its own, or comes after `--`."""
    fields: dict[str, Any] = {name: value for name, value in given.model_dump().items() if value}
    known = ["decision", "author", "reason", *command.arguments, *command.options.values(), *command.flags.values()]
    if strange := [name for name in fields if name not in known]:
        raise UsageError(f"`{strange[0]}` does not go with {given.decision}. Remove it.")
    needed = [*command.arguments, *(name for name in command.options.values() if name == "duration")]
    if lacking := [name for name in needed if name not in fields and name != "partition"]:
        raise UsageError(f"To {given.decision}, give `{lacking[0]}`.")
    return [
        *command.words,
        f"--reason={given.reason}",
        *(f"{option}={fields[name]}" for option, name in command.options.items() if name in fields),
        *(flag for flag, name in command.flags.items() if name in fields),
        *(["--not-applied"] if "--applied" in command.flags and not given.applied else []),
        "--",
        *(fields[name] for name in command.arguments if name in fields),
    ]
