"""One model in one registry, and the effects through which it is changed."""

import time
from dataclasses import asdict, dataclass

from sqlalchemy import Connection

from fullcount.effects.journal import add_intent
from fullcount.effects.model import Driver, Effect, Intent, NotApplied, State, Values
from fullcount.effects.protocol import carry_out, is_busy
from fullcount.errors import FullcountError, UsageError, suggestion
from fullcount.ledger.database import Ledger
from fullcount.project.release import Release, release_of
from fullcount.releases.line import (
    DELETE,
    MOVE,
    REGISTER,
    SEAT,
    Champion,
    Line,
    Why,
    line_of,
    number_of,
    read_line,
    target_of,
)
from fullcount.releases.registry.contract import Registry, Unfetched, Unreachable, Version
from fullcount.releases.registry.mlflow_registry import MlflowRegistry
from fullcount.site import Site

_UPLOAD_SECONDS, _PATIENCE_SECONDS, _PAUSE_SECONDS = 900, 120, 0.3


@dataclass(frozen=True)
class Managed:
    ledger: Ledger
    registry: Registry
    name: str
    policy: Release
    run_id: str = ""
    patience: float = 0  # seconds to wait for another process that is making the same call
    theirs: str = ""  # its name in the registry, if it is another team's

    @property
    def asset(self) -> str:
        return release_of(self.name)

    @property
    def title(self) -> str:
        return f"{self.name}@{self.policy.alias}"

    def line(self, connection: Connection | None = None) -> Line:
        if connection:
            return read_line(connection, self.name, self.policy.alias)
        return line_of(self.ledger, self.name, self.policy.alias)

    def alias_now(self) -> int | None:
        return self.registry.aliases(self.theirs or self.name).get(self.policy.alias)

    def intend_registration(self, connection: Connection, files: Champion, lineage: dict[str, str], nth: int) -> Effect:
        """`nth` counts the versions with these files that can no longer be used."""
        change = {"files": asdict(files), "lineage": lineage, "nth": nth}
        return self._intend(connection, REGISTER, self.name, change, {"registry": self.registry.address})

    def intend_move(
        self, connection: Connection, why: Why, to: Champion | None, expected: int | None, bars: tuple[str, ...] = ()
    ) -> Effect:
        wanted = self.line(connection).wanted
        change = {"why": why.value, "to": to and asdict(to), "from": wanted and asdict(wanted), "bars": list(bars)}
        return self.intend_change_of_alias(connection, change, expected)

    def intend_change_of_alias(self, connection: Connection, change: Values, expected: int | None) -> Effect:
        # An alias can return to a version, so a move's place in the line is part of its identity.
        change = change | {"alias": self.policy.alias, "nth": len(self.line(connection).moves)}
        return self._intend(connection, MOVE, self.title, change, {"version": expected})

    def intend_seat(self, connection: Connection, alias: str, to: Champion, after: str) -> Effect:
        """`after` is the last partition that came before the challenger."""
        change = {"alias": alias, "to": asdict(to), "after": after, "nth": len(self.line(connection).of_kind(SEAT))}
        return self._intend(connection, SEAT, f"{self.name}@{alias}", change, {})

    def intend_deletion(self, connection: Connection, number: int, created: int) -> Effect:
        change = {"version": number, "created": created, "nth": len(self.line(connection).of_kind(DELETE))}
        return self._intend(connection, DELETE, f"{self.name} version {number}", change, {"aliases": []})

    def carry_out(self, effect: Effect) -> Effect:
        return carry_out(self.ledger, effect, self.driver(effect))

    def see_through(self, effect: Effect) -> Effect:
        deadline = time.monotonic() + self.patience
        while (effect := self.carry_out(effect)).state is State.UNKNOWN and is_busy(effect):
            if time.monotonic() >= deadline:
                break
            time.sleep(_PAUSE_SECONDS)
        return effect

    def driver(self, effect: Effect) -> Driver:
        return {
            REGISTER: Driver(self._register, self._find_registered, call_seconds=_UPLOAD_SECONDS),
            MOVE: Driver(self._move, self._find_moved),
            SEAT: Driver(self._seat, self._find_seated),
            DELETE: Driver(self._delete, self._find_deleted),
        }[effect.kind]

    def holds(self, number: int, created: int) -> bool:
        found = self.registry.version(self.theirs or self.name, number)
        return found is not None and found.created == created

    def copy_of(self, number: int) -> Champion:
        """Put a version that someone else has made into the store. None of its code is run."""
        if not (version := self.registry.version(self.theirs or self.name, number)):
            raise FullcountError(f"Version {number} has just been deleted. Run `fullcount reconcile`.")
        try:
            fingerprint, package = self.registry.take_copy(self.theirs or self.name, number)
        except Unfetched as error:
            raise Unfetched(f"The files of version {number} could not be downloaded: {error}") from None
        return Champion(package=package, fingerprint=fingerprint).at(version)

    def require_ours(self) -> None:
        if self.theirs:
            raise UsageError(f"{self.theirs}@{self.policy.alias} is another team's alias. Only they move it.")

    def _intend(self, connection: Connection, kind: str, target: str, change: Values, expected: Values) -> Effect:
        whose = {"asset": self.asset, "run_id": self.run_id}
        intent = Intent(
            kind=kind, target=target, change=change, expected=expected, is_ordered=kind in (MOVE, SEAT), **whose
        )
        return add_intent(connection, intent)

    def _register(self, effect: Effect) -> Values:
        package, lineage = effect.change["files"]["package"], effect.change["lineage"]
        return self._described(self.registry.register(self.name, effect.identity, package, lineage))

    def _find_registered(self, effect: Effect) -> Values | None:
        found = self.registry.registered_by(self.name, effect.identity)
        return self._described(found) if found else None

    def _described(self, version: Version) -> Values:
        return {"version": version.number, "created": version.created, "registry": self.registry.address}

    def _move(self, effect: Effect) -> None:
        target = target_of(effect)
        assert target
        try:
            is_there, found = self.holds(*target.key), self.alias_now()
        except Unreachable as error:
            raise NotApplied(str(error)) from None
        if not is_there:
            raise NotApplied(f"Version {target.version} is no longer in the registry.")
        if found == target.version:
            return
        if found != effect.expected["version"]:
            raise NotApplied(f"{self.title} is at {in_words(found)}, not at {in_words(effect.expected['version'])}.")
        if self.line().moves[-1].id != effect.id:  # the fence once more, since the reads may have been slow
            raise NotApplied("A newer intent is on record.")
        self.registry.set_alias(self.name, self.policy.alias, target.version)

    def _find_moved(self, effect: Effect) -> Values | None:
        return {} if self.alias_now() == number_of(target_of(effect)) else None

    def _seat(self, effect: Effect) -> None:
        """Nothing is served from this alias, so whatever it was at is overwritten."""
        self.registry.set_alias(self.name, effect.change["alias"], effect.change["to"]["version"])

    def _find_seated(self, effect: Effect) -> Values | None:
        is_there = self.registry.aliases(self.name).get(effect.change["alias"]) == effect.change["to"]["version"]
        return {} if is_there else None

    def _delete(self, effect: Effect) -> None:
        number, created = effect.change["version"], effect.change["created"]
        try:
            if not self.holds(number, created):
                return
            if (number, created) in self.line().live(self.policy.keep):
                raise NotApplied(f"Version {number} is needed again.")
            # Last of all, because MLflow deletes a version that has an alias, and the alias with it.
            aliases = [alias for alias, at in self.registry.aliases(self.name).items() if at == number]
        except Unreachable as error:
            raise NotApplied(str(error)) from None
        if aliases:
            raise NotApplied(f"Version {number} has the alias {aliases[0]}.")
        self.registry.delete_version(self.name, number)

    def _find_deleted(self, effect: Effect) -> Values | None:
        return None if self.holds(effect.change["version"], effect.change["created"]) else {}


def managed(site: Site, name: str, run_id: str = "") -> Managed:
    """Take a model's name, or that of any of its assets."""
    project = site.project
    model = project.assets[name].declared_name if name in project.assets else name
    if model not in project.releases:
        raise UsageError(f"`{name}` is not a model with a `release` section. {suggestion(name, project.releases)}")
    policy, theirs = project.releases[model], (project.settings.models[model].follows or "").rpartition("@")[0]
    return Managed(site.ledger, MlflowRegistry(site), model, policy, run_id, _PATIENCE_SECONDS, theirs)


def in_words(version: int | None) -> str:
    return "no version" if version is None else f"version {version}"
