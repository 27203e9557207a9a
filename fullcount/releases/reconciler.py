"""Look at the registry afresh, record how it differs from the ledger, and finish what is left open."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from fullcount.effects.journal import update_effect
from fullcount.effects.model import UNSETTLED, Effect, State
from fullcount.effects.protocol import conclude, is_busy, settle
from fullcount.errors import TransientError
from fullcount.releases.drift import Look, drift_in, is_explained, late_write, replaced
from fullcount.releases.endpoints import endpoint_findings
from fullcount.releases.findings import (
    DRIFT,
    OF_ENDPOINTS,
    OF_FILES,
    Finding,
    Found,
    read_findings,
    read_sighting,
    settled,
    write_findings,
    write_sighting,
)
from fullcount.releases.line import DELETE, REGISTER, Line, Why, number_of
from fullcount.releases.managed import Managed, in_words
from fullcount.releases.registry.contract import Unfetched, Unreachable, Unusable
from fullcount.releases.registry.mlflow_registry import URI_VARIABLE

_MOST_ROUNDS = 12
_Probed = tuple[bool | None, list[Finding]]


@dataclass
class Pass:
    """One pass over one model. Any number may run at once, beside any promotion."""

    model: Managed
    probe: bool = False  # whether to fetch and try the champion, too
    look: Look | None = None  # the last; None if the registry is unreachable
    events: list[Finding] = field(default_factory=list)
    _tried: set[int] = field(default_factory=set)
    _recorded: int = 0  # of the events

    def run(self) -> list[Finding]:
        """Return what this pass has put right, and then all that is still open."""
        try:
            for _ in range(_MOST_ROUNDS):
                if self._round():
                    break
            else:
                raise TransientError(f"Others kept changing {self.model.title} while it was compared. Try again.")
        except Unreachable as error:
            self.look = None
            record_silence(self.model, str(error), self.events[self._recorded :])
        with self.model.ledger.reading() as connection:
            return [*self.events, *read_findings(connection, self.model.name)]

    def _round(self) -> bool:
        """Return whether the comparison is on record and left nothing to do."""
        model = self.model
        with model.ledger.reading() as connection:
            looks, line = read_sighting(connection, model.name).looks, model.line(connection)
        self._refuse_another_registry(line)
        if unsettled := [effect for effect in line.effects if effect.state in UNSETTLED or _may_yet_delete(effect)]:
            for effect in unsettled:
                self._settle(effect, line)
            line = model.line()
        self.look = look = self._look(line)
        probed = self._probe(look) if self.probe else None
        if probed:
            probed[1].extend(endpoint_findings(model, line, look.version))
        with model.ledger.writing() as connection:
            # A look is evidence only against the ledger as it stood all the while.
            if (looks, line) != (read_sighting(connection, model.name).looks, model.line(connection)):
                return False
            due = self._judge(connection, self._forget_old_strays(connection, line), look, probed)
        due = [effect for effect in due if effect.id not in self._tried and not is_busy(effect)]
        for effect in due:
            self._tried.add(effect.id)
            self._note_end(effect, model.carry_out(effect))
        return not due

    def _settle(self, effect: Effect, line: Line) -> None:
        model = self.model
        after = settle(model.ledger, effect, model.driver(effect))
        # Only the newest move and registration are worth finishing. The next clean-up asks again for a deletion.
        is_wanted = effect.kind != DELETE and line.of_kind(effect.kind)[-1].id == effect.id
        if after.state in (State.INTENDED, State.NOT_APPLIED) and not is_wanted:
            after = conclude(model.ledger, after, State.REFUSED, f"Given up. {after.note}".strip())
        if _may_yet_delete(after) and not model.holds(after.change["version"], after.change["created"]):
            after = conclude(model.ledger, after, State.APPLIED, "A request that was given up has landed.")
        if effect.state is State.UNKNOWN or after.state is State.APPLIED:
            self._note_end(effect, after)

    def _look(self, line: Line) -> Look:
        model = self.model
        version = model.alias_now()
        listed = {(found.number, found.created) for found in model.registry.versions(model.name)}
        # Pages shift when a version is deleted, so only a direct question proves that one is gone.
        absent = {key for key in line.known if key not in listed and key not in line.doomed and not model.holds(*key)}
        namesakes = (champion for champion in line.known.values() if champion.version == version)
        champion = next((found for found in namesakes if found.key in listed or model.holds(*found.key)), None)
        challenger = model.registry.aliases(model.name).get(line.seat.change["alias"]) if line.seat else None
        return Look(version, champion, tuple(line.known[key] for key in sorted(absent)), challenger)

    def _probe(self, look: Look) -> _Probed:
        """Say whether the champion loads and predicts. Files that nobody here has vouched for are not loaded."""
        model, champion = self.model, look.champion
        if champion is None:
            return (False if look.version is None and model.line().recorded else None), []
        try:
            if model.registry.examine(model.name, champion.version, champion.fingerprint, champion.sample):
                return True, []
            return None, [replaced(model, champion)]
        except Unfetched as error:
            message = (
                f"The files of {model.title} (version {champion.version}) could not be downloaded: {error} Whether it "
                f"works is unknown. If they are lost, `fullcount drift restore {model.name}` registers them again."
            )
            return None, [Finding(Found.FILES_UNREACHABLE, model.asset, in_words(champion.version), message)]
        except Unusable as error:
            message = (
                f"{model.title} (version {champion.version}) does not load and predict: {error} Use `fullcount "
                f"rollback {model.name}`, or register its files again with `fullcount drift restore {model.name}`."
            )
            return False, [Finding(Found.CHAMPION_BROKEN, model.asset, in_words(champion.version), message)]

    def _judge(self, connection: Connection, line: Line, look: Look, probed: _Probed | None) -> list[Effect]:
        """Record the comparison, and return the effects to carry out."""
        model, now = self.model, time.time()
        before, sighting = read_findings(connection, model.name), read_sighting(connection, model.name)
        move, is_moved = self._next_move(connection, line, look, before)
        if probed:
            sighting = replace(sighting, data_plane=probed[0], probed_at=now)
        elif sighting.version != look.version:
            sighting = replace(sighting, data_plane=None, probed_at=0)
        kept = [found for found in before if found.kind in OF_FILES and found.subject == in_words(look.version)]
        kept += [found for found in before if found.kind in OF_ENDPOINTS]
        found = [*drift_in(model, line, look, is_moved), *(probed[1] if probed else kept)]
        newest = (move, *line.of_kind(REGISTER)[-1:], self._next_seat(connection, line, look))
        due = [effect for effect in newest if effect and effect.state in UNSETTLED]
        if any(finding.kind in DRIFT for finding in found):  # a rollback goes ahead, unless the alias itself was moved
            due = [move] if move and not is_moved and move.change["why"] != Why.PROMOTION else []
        failed = [effect for effect in due if effect.state is State.NOT_APPLIED]
        for effect in failed:
            message = f"Could not {effect.kind} {effect.target}: {effect.note}"
            found.append(Finding(Found.EFFECT_NOT_APPLIED, model.asset, effect.identity, message))
        self._record(connection, found)
        write_sighting(connection, replace(sighting, version=look.version, seen_at=now, control_plane=not failed))
        return due

    def _next_move(
        self, connection: Connection, line: Line, look: Look, before: list[Finding]
    ) -> tuple[Effect | None, bool]:
        """Return the open move, which may be a new repair, and whether someone else has moved the alias."""
        model, move = self.model, line.open_move
        if not is_explained(line, look):
            # Once someone else's move stands, nothing but a decision moves the alias again.
            stray = None if any(found.kind is Found.ALIAS_DRIFT for found in before) else late_write(line, look)
            if not (stray and line.wanted):
                return move, True
            update_effect(connection, stray, strays=stray.strays - 1)
            move = move or model.intend_move(connection, Why.REPAIR, line.wanted, look.version)
            message = (
                f"An earlier request by fullcount took effect late, and set {model.title} to version {look.version}. "
                f"The move to version {line.wanted.version} is made again."
            )
            self.events.append(Finding(Found.STALE_WRITE, model.asset, in_words(look.version), message))
        if move and look.version not in (move.expected["version"], number_of(line.wanted)):
            move = model.intend_change_of_alias(connection, move.change, look.version)
        return move, False

    def _next_seat(self, connection: Connection, line: Line, look: Look) -> Effect | None:
        """The challenger's alias only mirrors the ledger, so it is put back whoever has moved it."""
        seat, version, settings = line.seat, line.challenger, self.model.policy.challenger
        if not seat:
            return None
        is_declared = settings and settings.alias == seat.change["alias"]
        if not (version and is_declared) or version in look.gone or version.key in line.doomed:
            if seat.state in (State.INTENDED, State.NOT_APPLIED):
                update_effect(connection, seat, state=State.REFUSED, note="Given up: it is the challenger no more.")
            return None
        if seat.state in UNSETTLED or look.challenger == version.version:
            return seat
        message = f"{seat.target} was at {in_words(look.challenger)}, and is set to version {version.version} again."
        self.events.append(Finding(Found.CHALLENGER_RESET, self.model.asset, in_words(look.challenger), message))
        return self.model.intend_seat(connection, seat.change["alias"], version, seat.change["after"])

    def _record(self, connection: Connection, found: list[Finding]) -> None:
        write_findings(connection, self.model.name, [*found, *self.events[self._recorded :]])
        self._recorded = len(self.events)

    def _forget_old_strays(self, connection: Connection, line: Line) -> Line:
        oldest = time.time() - self.model.policy.late_writes.total_seconds()
        old = [e for e in line.effects if e.strays and e.called_at < oldest and e.kind != REGISTER and not is_busy(e)]
        for effect in old:
            update_effect(connection, effect, strays=0)
        return self.model.line(connection) if old else line

    def _note_end(self, before: Effect, after: Effect) -> None:
        if after.state is not before.state and after.state is not State.UNKNOWN:
            self.events.append(settled(after))

    def _refuse_another_registry(self, line: Line) -> None:
        """Without its variable, a shell would take the empty embedded registry for one that has lost everything."""
        last = next((e.result["registry"] for e in reversed(line.of_kind(REGISTER)) if e.state is State.APPLIED), "")
        if last and not self.model.registry.address:
            raise Unreachable(f"{self.model.name} is released to {last}. Set {URI_VARIABLE} to it.")


def record_silence(model: Managed, cause: str, events: Sequence[Finding] = ()) -> None:
    message = f"{cause} Where {model.title} points is unknown, so nothing is assumed to be deleted."
    with model.ledger.writing() as connection:
        found = Finding(Found.REGISTRY_UNREACHABLE, model.asset, "registry", message)
        write_findings(connection, model.name, [*read_findings(connection, model.name), found, *events])
        sighting = read_sighting(connection, model.name)
        write_sighting(connection, replace(sighting, control_plane=False, data_plane=None, probed_at=0))


def _may_yet_delete(effect: Effect) -> bool:
    return effect.kind == DELETE and effect.state is State.REFUSED and effect.strays > 0
