"""Put a candidate at the challenger's alias, and say how long it keeps that place."""

from collections.abc import Callable
from typing import NamedTuple

from fullcount.effects.model import Effect, State
from fullcount.errors import FullcountError, TransientError
from fullcount.ledger.attempts import attempts_by_id, head_of, newest_first
from fullcount.project.release import challenger_of, release_of, shadow_of
from fullcount.records import Attempt, Status
from fullcount.releases.candidates import Candidate, candidate_in
from fullcount.releases.line import Champion, Line, target_of
from fullcount.releases.managed import Managed
from fullcount.releases.promotion import register, unfinished
from fullcount.releases.requests import has_lapsed, is_rejected, judgement_behind
from fullcount.site import Site

LIVE_AFTER = "live_after"  # the newest partition when a challenger took its place


class Seated(NamedTuple):
    attempt: Attempt  # it has pinned the evidence of the gates
    candidate: Candidate
    has_lapsed: bool


def seat(
    model: Managed, files: Champion, lineage: dict[str, str], newest: str, authorise: Callable[[], None]
) -> Effect:
    """Register the files and set the alias. After any failure, calling again is safe, and restarts no trial."""
    assert model.policy.challenger
    alias = model.policy.challenger.alias
    if not (effect := _seat_of(model.line(), files, alias)):
        version = register(model, files, lineage)
        assert version
        with model.ledger.writing() as connection:
            line = model.line(connection)
            if version.key in line.doomed:
                raise TransientError(f"Version {version.version} was cleaned up before it became the challenger.")
            if files.digest in line.barred:
                raise FullcountError(
                    f"Version {version.version} has since been rolled back, so it cannot be the challenger."
                )
            authorise()
            effect = _seat_of(line, files, alias) or model.intend_seat(connection, alias, version, newest)
    if (effect := model.see_through(effect)).state is not State.APPLIED:
        raise unfinished(effect)
    return effect


def seated(site: Site, model: str) -> Seated | None:
    head = head_of(site.ledger, challenger_of(model), "")
    if not (head and head.served_id):
        return None
    attempt = attempts_by_id(site.ledger, [head.served_id])[head.served_id]
    judged, candidate = judgement_behind(site, attempt)
    return Seated(attempt, candidate, has_lapsed(site, model, judged, candidate))


def is_turned_down(site: Site, model: str, digest: str) -> bool:
    """Say whether the live gates or a person have refused a challenger."""
    verdict, asking = (
        next(newest_first(site.ledger, name, ""), None) for name in (shadow_of(model), release_of(model))
    )
    if verdict and verdict.status is Status.HELD and verdict.result.content == digest:
        return candidate_in(verdict.result) is not None  # else it is the rows that are at fault
    return bool(asking and asking.evidence.get("wait", {}).get("model") == digest and is_rejected(site, asking))


def _seat_of(line: Line, files: Champion, alias: str) -> Effect | None:
    effect = line.seat
    version = effect and effect.state is not State.REFUSED and effect.change["alias"] == alias and target_of(effect)
    return effect if version and version.package == files.package and version.key not in line.doomed else None
