"""End drift: adopt what someone else has done, or restore what the ledger has."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace

from sqlalchemy import Connection

from fullcount.effects.journal import update_effect
from fullcount.effects.model import State
from fullcount.errors import FullcountError, UsageError
from fullcount.ledger.decisions import Decision, add_decision, current_user
from fullcount.project.asset import Asset
from fullcount.project.model import FOLLOWED
from fullcount.project.release import OnBreach, OnDrift, monitor_of
from fullcount.releases.breaches import first_measured, newest_reading
from fullcount.releases.drift import Look
from fullcount.releases.findings import DRIFT, OF_FILES, Finding, Found, read_findings, read_sighting, write_findings
from fullcount.releases.following import follow
from fullcount.releases.line import Champion, Line, Why, number_of
from fullcount.releases.managed import Managed, in_words, managed
from fullcount.releases.promotion import RULE, register, roll_back
from fullcount.releases.reconciler import Pass
from fullcount.site import Site

_DECISIONS = {OnDrift.ADOPT: "adopt drift", OnDrift.RESTORE: "undo drift"}
_BY_RULE = "The project file says `on_drift: {}`."


def reconcile_model(model: Managed, probe: bool) -> list[Finding]:
    """Make one pass, and end any drift as the model's `on_drift` says."""
    if model.theirs:
        return follow(model, probe)
    survey, how, found = Pass(model, probe), model.policy.on_drift, []
    with suppress(FullcountError):  # then the breach stays reported
        found += roll_back_if_breached(model)
    found += survey.run()
    kinds = {finding.kind for finding in found if finding.kind in DRIFT and survey.look}
    if kinds and how is OnDrift.ADOPT and (Found.ARTIFACT_REPLACED in kinds or stranger_of(model)):
        return found  # no rule takes files on trust
    if kinds and how is not OnDrift.PAUSE:
        with suppress(FullcountError):  # then the drift stays reported
            over = [finding for finding in found if not finding.needs_person]
            return over + resolve(model, how, _BY_RULE.format(how), RULE)
    return found


def roll_back_if_breached(model: Managed) -> list[Finding]:
    """Apply `on_breach`. A reading counts only until the alias is next moved, so a person's word after it stands."""
    monitor = model.policy.monitor
    newest = newest_reading(model.ledger, model.name) if monitor and monitor.on_breach is OnBreach.ROLLBACK else None
    if not newest:
        return []
    (attempt, reading), line = newest, model.line()
    if not (reading.before_passes and number_of(line.wanted) == reading.version):
        return []
    if line.moves[-1].intended_at > first_measured(model.ledger, attempt):
        return []
    reason = (
        f"The project file says `on_breach: rollback`. In {monitor_of(model.name)} {attempt.partition}, version "
        f"{reading.version} fails {', '.join(reading.breached)}, and version {reading.before} passes."
    )
    roll_back(model, reason, reading.before, by_rule_on=line)
    message = f"Recorded a rollback of {model.title} to version {reading.before}. {reason}"
    return [Finding(Found.ROLLED_BACK, model.asset, in_words(reading.version), message)]


def stranger_of(model: Managed) -> int | None:
    """Return the version that someone has moved the alias to, if it has never been the champion."""
    with model.ledger.reading() as connection:
        seen, line = read_sighting(connection, model.name).version, model.line(connection)
        is_moved = any(finding.kind is Found.ALIAS_DRIFT for finding in read_findings(connection, model.name))
    former = {champion.version for champion in line.served if champion.key not in line.gone}
    return seen if is_moved and seen not in former else None


def adopt_judged(model: Managed, version: Champion, authorise: Callable[[Line], None]) -> None:
    """Adopt a stranger's version that has passed the gates."""
    reason = f"{_BY_RULE.format(OnDrift.ADOPT)} Version {version.version} has passed the gates."
    resolve(model, OnDrift.ADOPT, reason, RULE, version, authorise)


def resolve(
    model: Managed,
    how: OnDrift,
    reason: str,
    rule: str | None = None,
    judged: Champion | None = None,
    authorise: Callable[[Line], None] = lambda _: None,
) -> list[Finding]:
    """Without the name of a `rule`, it is a person's decision, which needs no gate."""
    model.require_ours()
    survey = Pass(model, probe=True)
    found, look, line = survey.run(), survey.look, model.line()
    if look is None:
        raise FullcountError(next(f.message for f in found if f.kind is Found.REGISTRY_UNREACHABLE))
    kinds = {*DRIFT, *(OF_FILES if how is OnDrift.RESTORE else ())}
    kinds -= {Found.FILES_UNREACHABLE} if rule else set()  # only a person may take a failed download for lost files
    if not (drift := [finding for finding in found if finding.kind in kinds]):
        raise UsageError(f"{model.title} has not drifted, so there is nothing to {how}.")
    is_spoilt = any(finding.kind in OF_FILES for finding in drift)
    is_touched = is_spoilt or line.wanted in look.gone or any(f.kind is Found.ALIAS_DRIFT for f in drift)
    choose = _to_adopt if how is OnDrift.ADOPT else _to_restore
    target = choose(model, line, look, is_spoilt) if is_touched else line.wanted
    if rule and how is OnDrift.ADOPT and target and target not in (line.wanted, *line.served):
        if not judged or (judged.key, judged.fingerprint) != (target.key, target.fingerprint):
            raise FullcountError(f"{model.title} is at files that have not passed the gates. Run again.")
        target = target if target.model else judged
    with model.ledger.writing() as connection:
        authorise(now := model.line(connection))
        if [move.id for move in now.moves] != [move.id for move in line.moves] or (target and target.key in now.gone):
            raise FullcountError(f"{model.title} has just changed. Run `fullcount reconcile`, then decide again.")
        details = {"found": [finding.message for finding in drift], "to": number_of(target)}
        subject = target.digest if target else ""
        add_decision(
            connection, Decision(_DECISIONS[how], model.asset, "", subject, reason, rule or current_user(), details)
        )
        for champion in look.gone:
            deletion = model.intend_deletion(connection, *champion.key)
            update_effect(connection, deletion, state=State.APPLIED, note="Someone else deleted it.")
        if is_touched:
            _record_move(model, connection, how, target, look)
        message = f"Recorded the decision to {how}: {model.title} is to be {in_words(number_of(target))}."
        news = Finding(Found.DRIFT_RESOLVED, model.asset, in_words(number_of(target)), message)
        rest = [finding for finding in read_findings(connection, model.name) if finding.kind not in kinds]
        write_findings(connection, model.name, [*rest, news])
    return [news, *Pass(model, probe=True).run()]


def _record_move(model: Managed, connection: Connection, how: OnDrift, target: Champion | None, look: Look) -> None:
    line = model.line(connection)
    if how is OnDrift.ADOPT:
        # Or the next run would put back the very model that the other party moved away from.
        bars = tuple(champion.digest for champion in (line.recorded, line.wanted) if champion and champion.digest)
        move = model.intend_move(connection, Why.ADOPTION, target, look.version, bars)
        update_effect(connection, move, state=State.APPLIED, note="Someone else made it.")
    elif line.open_move and target:
        model.intend_change_of_alias(connection, line.open_move.change | {"to": asdict(target)}, look.version)
    else:
        model.intend_move(connection, Why.RESTORATION, target, look.version)


def _to_adopt(model: Managed, line: Line, look: Look, is_spoilt: bool) -> Champion | None:
    if look.version is None or (look.champion and not is_spoilt):
        return look.champion
    return model.copy_of(look.version)


def _to_restore(model: Managed, line: Line, look: Look, is_spoilt: bool) -> Champion:
    wanted = line.wanted
    if wanted is None:
        raise UsageError(f"The ledger has no champion for {model.title} to restore. Adopt it, or delete the alias.")
    if model.holds(*wanted.key) and wanted.key not in line.gone and not (is_spoilt and look.champion == wanted):
        return wanted
    if not wanted.package:
        raise FullcountError(f"Version {wanted.version} was adopted, and its files are not here. Adopt, or roll back.")
    champion = register(model, replace(wanted, version=0, created=0), line.lineage_of(wanted), spoilt=wanted)
    assert champion
    return champion


def look_at_champions(site: Site, asset: Asset) -> None:
    """Ask the registry for the aliases that an asset's work rests on. If it cannot say, the last sighting stands."""
    names = [item.asset for item in asset.inputs if item.champion]
    adopts = asset.kind.judges_candidates and asset.release and asset.release.on_drift is OnDrift.ADOPT
    for name in [*names, *([asset.name] if adopts or asset.kind is FOLLOWED else [])]:
        with suppress(FullcountError):
            reconcile_model(managed(site, name), probe=False)
