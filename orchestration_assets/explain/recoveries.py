"""What can safely be done about a partition as it stands now, as commands to paste."""

from collections.abc import Iterator
from dataclasses import dataclass

from fullcount.edges.waits import WAIT
from fullcount.effects.journal import effects_where
from fullcount.effects.model import State
from fullcount.ledger.attempts import attempts_by_id, in_chunks
from fullcount.ledger.tables import effects
from fullcount.ledger.withdrawals import Withdrawal, withdrawals
from fullcount.monitoring.advice import command_line, decision_command
from fullcount.project.asset import Asset
from fullcount.project.edges import ANYONE
from fullcount.records import Attempt, Status
from fullcount.site import Site
from fullcount.wording import label
from orchestration_assets.explain.outside import ShownEffect
from orchestration_assets.explain.reach import Key, Reach
from orchestration_assets.kinds import kind_of
from orchestration_assets.protocol.recoveries import RUN, Case, Options


@dataclass(frozen=True)
class Recovery:
    asset: str | None
    partition: Key | None
    when: str  # the case in which it is the right one
    commands: tuple[str, ...]


def recoveries_for(reach: Reach, name: str, keys: set[str], with_published: bool) -> Iterator[Recovery]:
    asset, heads, ledger = reach.site.project.assets[name], reach.heads[name], reach.site.ledger
    wanted = sorted(key for key in keys if with_published or key not in heads or heads[key].status != Status.PUBLISHED)
    attempts = attempts_by_id(ledger, (heads[key].attempt_id for key in wanted if key in heads))
    withdrawn = withdrawals(ledger, name)
    arrived = reach.timeline.deliveries(name).files if asset.kind.is_delivered else {}
    for key in wanted:
        attempt = attempts[heads[key].attempt_id] if key in heads else None
        case = Case(asset, key, attempt, key in heads and bool(heads[key].served_id), key in arrived)
        for when, *commands in _options(case, withdrawn.get(key)):
            yield Recovery(name, key, when, tuple(commands))


def recoveries_for_effects(site: Site, shown: list[ShownEffect]) -> Iterator[Recovery]:
    """An applied effect is offered for undoing only while it is the newest for its target."""
    open_ones = [e.id for e in shown if e.asset in site.project.assets and (e.state is State.UNKNOWN or e.is_newest)]
    for effect in (
        found for chunk in in_chunks(open_ones) for found in effects_where(site.ledger, effects.c.id.in_(chunk))
    ):
        asset = site.project.assets[effect.asset]
        for when, *commands in kind_of(asset).effect_recoveries(asset, effect):
            yield Recovery(effect.asset, effect.partition, when, tuple(commands))


def _options(case: Case, withdrawal: Withdrawal | None) -> Options:
    asset, key, attempt = case.asset, case.key, None if case.is_published else case.attempt
    if attempt and withdrawal and (attempt.status is Status.ABSENT or withdrawal.objections(attempt.result)):
        restore = decision_command("restore", asset.name, key, "it was withdrawn by mistake")
        yield f"To bring {case.target} back", restore, RUN
        if asset.kind.is_delivered:
            yield "When a different file has been delivered for it", RUN
    elif attempt and WAIT in attempt.evidence:
        yield from _for_a_wait(asset, key, attempt)
    else:
        yield from kind_of(asset).recoveries(case)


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
