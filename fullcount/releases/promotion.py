"""Register a candidate and move the alias to it, or move the alias back."""

from collections.abc import Callable
from dataclasses import asdict

from sqlalchemy import Connection

from fullcount.effects.model import Effect, State
from fullcount.effects.protocol import is_busy
from fullcount.errors import FullcountError, TransientError, UsageError
from fullcount.ledger.decisions import Decision, add_decision, current_user
from fullcount.releases.findings import DRIFT, Finding, Found, read_findings
from fullcount.releases.line import REGISTER, Champion, Line, Why, number_of, registered_by
from fullcount.releases.managed import Managed
from fullcount.releases.reconciler import Pass
from fullcount.wording import listed

ROLLBACK, RULE = "rollback", "fullcount"  # the author of what the project file has decided


class Paused(FullcountError):
    """Drift is open, so nothing is promoted."""


def promote(model: Managed, files: Champion, lineage: dict[str, str], authorise: Callable[[Line], None]) -> None:
    """Make a candidate the champion, unless it is barred. After any failure, calling again is safe.

    `authorise` raises if the candidate may no longer be promoted. It is called in the transactions that record
    the intents, so a worker that was delayed before it recorded anything is refused too.
    """
    if files.digest in model.line().barred:
        return
    found = Pass(model).run()
    _raise_if_unreachable(found)

    def is_due(connection: Connection) -> bool:
        line = model.line(connection)
        if line.has_decided_on(files.digest):
            return False
        _raise_if_paused(read_findings(connection, model.name))
        authorise(line)
        return True

    def own_open_move() -> Effect | None:
        line = model.line()
        return line.open_move if line.wanted and line.wanted.digest == files.digest else None

    move = None
    if champion := register(model, files, lineage, is_due):
        with model.ledger.writing() as connection:
            line = model.line(connection)
            if champion.key in line.doomed:
                raise TransientError(f"Version {champion.version} was cleaned up before it was promoted.")
            if is_due(connection):
                move = model.intend_move(connection, Why.PROMOTION, champion, line.expected)
    if move or ((move := own_open_move()) and is_busy(move)):
        model.see_through(move)
        found = Pass(model).run()
    if move := own_open_move():
        _raise_if_paused(found)
        raise unfinished(move)


def register(
    model: Managed,
    files: Champion,
    lineage: dict[str, str],
    is_due: Callable[[Connection], bool] = lambda _: True,
    spoilt: Champion | None = None,
) -> Champion | None:
    """Return the version that has these files and this lineage, after making it if there is none."""
    with model.ledger.writing() as connection:
        if not is_due(connection):
            return None
        line = model.line(connection)
        same = [
            e for e in line.of_kind(REGISTER) if (e.change["files"], e.change["lineage"]) == (asdict(files), lineage)
        ]
        used_up = line.doomed | ({spoilt.key} if spoilt else set())
        is_used_up = bool(same) and (
            same[-1].state is State.REFUSED
            or (same[-1].state is State.APPLIED and registered_by(same[-1]).key in used_up)
        )
        effect = model.intend_registration(connection, files, lineage, max(len(same) - (not is_used_up), 0))
    effect = model.see_through(effect)
    if effect.state is not State.APPLIED:
        raise unfinished(effect)
    return registered_by(effect)


def roll_back(
    model: Managed, reason: str, to: int | None = None, by_rule_on: Line | None = None
) -> tuple[Champion, list[Finding]]:
    """Record the intent to return to the previous champion, even if the registry is down, and try to carry it out.

    A rule gives the line on which it has decided.
    """
    model.require_ours()
    line = by_rule_on or model.line()
    seen, is_repeated = line.wanted, line.open_move and line.open_move.change["why"] == Why.ROLLBACK
    if seen and is_repeated and to is None:  # to ask again for one that is not done yet is not to go back further
        return seen, Pass(model, probe=True).run()
    Pass(model).run()
    with model.ledger.writing() as connection:
        line = model.line(connection)
        _raise_if_paused([found for found in read_findings(connection, model.name) if found.kind is Found.ALIAS_DRIFT])
        if line.wanted != seen:
            raise FullcountError(f"{model.title} has just changed. See `fullcount releases {model.name}`, then decide.")
        deleted = {
            found.subject for found in read_findings(connection, model.name) if found.kind is Found.VERSION_DELETED
        }
        target = _rollback_target(model, line, to, deleted)
        left = line.earlier[line.earlier.index(target) + 1 :] if target in line.earlier else []
        bars = tuple(champion.digest for champion in (*left, line.wanted) if champion and champion.digest)
        details = {"from": number_of(line.wanted), "to": target.version}
        author = RULE if by_rule_on else current_user()
        add_decision(connection, Decision(ROLLBACK, model.asset, "", target.digest, reason, author, details))
        model.intend_move(connection, Why.ROLLBACK, target, line.expected, bars)
    return target, Pass(model, probe=True).run()


def unfinished(effect: Effect) -> TransientError:
    outcome = "is unknown" if effect.state is State.UNKNOWN else f"is: {effect.state}"
    advice = "`fullcount reconcile` settles it, and the next run goes on from there."
    return TransientError(
        " ".join(filter(None, [f"The outcome of `{effect.kind} {effect.target}` {outcome}.", effect.note, advice]))
    )


def _rollback_target(model: Managed, line: Line, to: int | None, deleted: set[str]) -> Champion:
    served = {champion.version: champion for champion in line.served if champion.key not in line.doomed}
    usable = {n: c for n, c in served.items() if c != line.wanted and f"version {n}" not in deleted}
    choices = f"Choose with --to from: {listed([str(n) for n in sorted(usable, reverse=True)], 10)}." if usable else ""
    if to is None and not line.earlier:
        raise UsageError(f"{model.title} has no earlier champion to return to. {choices}".strip())
    number = line.earlier[-1].version if to is None else to
    if number not in usable or (to is None and usable[number] != line.earlier[-1]):
        raise UsageError(f"Version {number} is not a former champion that is still in the registry. {choices}".strip())
    return usable[number]


def _raise_if_paused(findings: list[Finding]) -> None:
    if drift := [finding.message for finding in findings if finding.kind in DRIFT]:
        raise Paused(drift[0])


def _raise_if_unreachable(findings: list[Finding]) -> None:
    for finding in findings:
        if finding.kind is Found.REGISTRY_UNREACHABLE:
            raise TransientError(finding.message)
