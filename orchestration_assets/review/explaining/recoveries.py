"""What can safely be done about a partition as it stands now, as commands to paste."""

from collections.abc import Iterator
from dataclasses import dataclass

from fullcount.advice import can_be_accepted, command_line, decision_command, rebuild_command
from fullcount.control import WAIT
from fullcount.ledger.attempts import attempts_by_id
from fullcount.project.edges import ANYONE
from fullcount.project.feed import Feed
from fullcount.project.graph import Asset, Kind
from fullcount.records import SCHEMA, Attempt, Status
from fullcount.releases.candidates import candidate_in
from fullcount.withdrawal import Withdrawal, withdrawals
from fullcount.wording import label, listed
from orchestration_assets.review.explaining.reach import Key, Reach

RUN = command_line("run")


@dataclass(frozen=True)
class Recovery:
    asset: str | None
    partition: Key | None
    when: str  # the case in which it is the right one
    commands: tuple[str, ...]


Options = Iterator[tuple[str, *tuple[str, ...]]]  # each a case and its commands


def recoveries_for(reach: Reach, name: str, keys: set[str], with_published: bool) -> Iterator[Recovery]:
    asset, heads, ledger = reach.site.project.assets[name], reach.heads[name], reach.site.ledger
    wanted = sorted(key for key in keys if with_published or key not in heads or heads[key].status != Status.PUBLISHED)
    attempts = attempts_by_id(ledger, (heads[key].attempt_id for key in wanted if key in heads))
    withdrawn = withdrawals(ledger, name)
    for key in wanted:
        attempt = attempts[heads[key].attempt_id] if key in heads else None
        is_served = key in heads and bool(heads[key].served_id)
        for when, *commands in _options(reach, asset, key, attempt, is_served, withdrawn.get(key)):
            yield Recovery(name, key, when, tuple(commands))


def _options(
    reach: Reach, asset: Asset, key: str, attempt: Attempt | None, is_served: bool, withdrawal: Withdrawal | None
) -> Options:
    name, target = asset.name, label(asset.name, key)
    if asset.kind in (Kind.RELEASE, Kind.EFFECT) and attempt and attempt.status is Status.PUBLISHED:
        return  # only its effects can be undone
    if attempt and attempt.status is Status.PUBLISHED:
        yield f"To compute {target} again, though nothing has changed", rebuild_command(name, key), RUN
    elif attempt and withdrawal and (attempt.status is Status.ABSENT or withdrawal.objections(attempt.result)):
        yield f"To bring {target} back", decision_command("restore", name, key, "it was withdrawn by mistake"), RUN
        if asset.kind is Kind.FEED:
            yield "When a different file has been delivered for it", RUN
        return
    elif attempt and WAIT in attempt.evidence:
        yield from _for_a_wait(asset, key, attempt)
        return
    elif (
        attempt
        and asset.kind in (Kind.GATES, Kind.RELEASE, Kind.EFFECT)
        and attempt.status in (Status.HELD, Status.FAILED)
    ):
        yield from _for_a_halted_change(asset, attempt)
        return
    elif attempt and attempt.status in (Status.HELD, Status.FAILED):
        yield from _for_a_fault(attempt)
    elif isinstance(asset.spec, Feed) and key not in reach.timeline.deliveries(name).files:
        yield f"When the file for {target} has arrived, as {asset.spec.files}", RUN
    else:
        return  # it only waits for its inputs, or for a run
    if is_served:
        reason = "the published version is wrong"
        when = f"If {reason}, withdraw {target} and all that was built from it"
        yield when, decision_command("retract", name, key, reason), RUN
    elif asset.cadence and not (attempt and attempt.status is Status.ABSENT):
        yield (
            f"If {target} will never come, let the rest go on without it",
            decision_command("skip", name, key, "it will never come"),
            RUN,
        )


def _for_a_fault(attempt: Attempt) -> Options:
    target = label(attempt.asset, attempt.partition)
    if attempt.sources:
        files = listed([source.path for source in attempt.sources], 3)
        yield f"If the file is wrong, put a correct one from the sender in place of {files}, then", RUN
    else:
        yield f"When what stopped {target} is mended, in its code or in its input", command_line("check"), RUN
    if can_be_accepted(attempt):
        once = " (add --once if it is a one-off, like a holiday)" if attempt.sources else ""
        accept = decision_command("accept", attempt.asset, attempt.partition, "checked, and right as it is")
        yield f"If {target} is right as it is, publish it{once}", accept, RUN
    elif any(problem.check == SCHEMA for problem in attempt.problems):
        yield f"If the rows are right, correct what fullcount.yaml declares for {attempt.asset}", RUN


def _for_a_halted_change(asset: Asset, attempt: Attempt) -> Options:
    model, candidate = asset.declared_name, candidate_in(attempt.result)
    for gate in candidate.gates if candidate else ():
        if gate.is_measured and not (gate.passed or gate.waiver):
            waive = command_line("waive", model, gate.check, "--for", "1d", "--reason", "acceptable for this candidate")
            yield f"If the candidate should go ahead although it fails {gate.check}", waive, RUN
    if asset.kind is Kind.RELEASE and attempt.status is Status.HELD:
        yield "To see what someone else has changed in the registry", command_line("reconcile")
        for verb, case in (("adopt", "their change is right"), ("restore", "their change is wrong")):
            yield f"If {case}", command_line("drift", verb, model, "--reason", case), RUN
    else:
        yield f"When what stopped {label(asset.name, attempt.partition)} is mended", RUN


def _for_a_wait(asset: Asset, key: str, attempt: Attempt) -> Options:
    wait, target = attempt.evidence[WAIT], label(asset.name, key)
    if wait["approvers"]:
        who = "" if ANYONE in wait["approvers"] else f", as {' or '.join(wait['approvers'])}"
        # With the request's code, a command that is pasted later decides on nothing newer.
        this = (asset.name, key, "--request", wait["subject"][:12], "--reason")
        yield f"To let {target} go ahead{who}", command_line("approve", *this, "reviewed"), RUN
        yield f"To turn it down{who}", command_line("reject", *this, "reviewed, and not right")
    elif wait["subject"]:
        yield f"When {wait['subject']} has happened", command_line("signal", wait["subject"], asset.name, key), RUN
    else:
        yield f"When {wait['for']} is there", RUN
