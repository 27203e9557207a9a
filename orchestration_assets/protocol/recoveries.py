"""What can safely be done about a partition, as commands to paste. These cases recur among the kinds."""

from collections.abc import Iterator
from typing import NamedTuple

from fullcount.effects.model import Effect, State
from fullcount.monitoring.advice import command_line, decision_command, rebuild_command
from fullcount.project.asset import Asset
from fullcount.records import SCHEMA, Attempt, Status
from fullcount.wording import label, listed

RUN = command_line("run")
Options = Iterator[tuple[str, *tuple[str, ...]]]  # each says when it is the right one, and then its commands


class Case(NamedTuple):
    """A partition that is not withdrawn, and waits for nobody's word."""

    asset: Asset
    key: str
    attempt: Attempt | None  # the newest
    is_served: bool
    has_arrived: bool  # whether its source has something for it

    @property
    def target(self) -> str:
        return label(self.asset.name, self.key)

    @property
    def fault(self) -> Attempt | None:
        return self.attempt if self.attempt and self.attempt.status in (Status.HELD, Status.FAILED) else None

    @property
    def is_published(self) -> bool:
        return bool(self.attempt and self.attempt.status is Status.PUBLISHED)


def for_a_table(case: Case) -> Options:
    """One that only waits for its inputs, or for a run, needs nothing."""
    if case.is_published:
        yield (
            f"To compute {case.target} again, though nothing has changed",
            rebuild_command(case.asset.name, case.key),
            RUN,
        )
    elif case.fault:
        yield from _for_a_fault(case.fault)
    if case.is_published or case.fault:
        yield from to_do_without(case)


def to_do_without(case: Case) -> Options:
    name, key = case.asset.name, case.key
    if case.is_served:
        reason = "the published version is wrong"
        when = f"If {reason}, withdraw {case.target} and all that was built from it"
        yield when, decision_command("retract", name, key, reason), RUN
    elif case.asset.cadence and not (case.attempt and case.attempt.status is Status.ABSENT):
        when = f"If {case.target} will never come, let the rest go on without it"
        yield when, decision_command("skip", name, key, "it will never come"), RUN


def for_a_halted_change(case: Case) -> Options:
    """A change to the outside has no rows to accept or retract."""
    if case.fault:
        yield f"When the cause that stopped {case.target} is fixed", RUN


def for_an_unknown_effect(effect: Effect) -> Options:
    if effect.state is State.UNKNOWN:
        yield (
            f"To find out whether effect {effect.id} was applied, without sending it again",
            command_line("reconcile"),
            RUN,
        )


def _for_a_fault(attempt: Attempt) -> Options:
    target = label(attempt.asset, attempt.partition)
    if attempt.was_fetched:
        yield "When the source is fixed", RUN
        remove = decision_command("remove", attempt.asset, attempt.partition, "the published rows stand")
        yield f"If {target} was published before, and that version is to stay", remove, RUN
    elif attempt.sources:
        files = listed([source.path for source in attempt.sources], 3)
        yield f"If the file is wrong, put a correct one from the sender in place of {files}, then", RUN
    else:
        yield f"When the code or the input of {target} is fixed", command_line("check"), RUN
    if attempt.can_be_accepted:
        once = " (add --once if it is a one-off, like a holiday)" if attempt.sources else ""
        accept = decision_command("accept", attempt.asset, attempt.partition, "checked, and right as it is")
        yield f"If {target} is right as it is, publish it{once}", accept, RUN
    elif any(problem.check == SCHEMA for problem in attempt.problems):
        yield f"If the rows are right, correct what fullcount.yaml declares for {attempt.asset}", RUN
