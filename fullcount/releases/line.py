"""The line of a model's champions, worked out from its effects. Nothing else records it."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import islice

from sqlalchemy import Connection

from fullcount.effects.journal import effects_of
from fullcount.effects.model import UNSETTLED, Effect, State, Values
from fullcount.ledger.database import Ledger
from fullcount.project.release import release_of
from fullcount.records import Pinned
from fullcount.releases.registry.contract import Version

REGISTER, MOVE, DELETE, SEAT = "register version", "move alias", "delete version", "set challenger"


class Why(StrEnum):
    PROMOTION = "promotion"
    ROLLBACK = "rollback"
    ADOPTION = "adoption"
    RESTORATION = "restoration"
    ACCEPTANCE = "acceptance"  # of the version to which another team has moved their own alias
    REPAIR = "repair"  # of a late write of our own


@dataclass(frozen=True)
class Champion:
    """A version, and what is in it. The files are names in the store. Someone else's version has no `model`."""

    version: int = 0
    created: int = 0
    model: str = ""
    package: str = ""
    sample: str = ""  # a few rows on which to try it
    fingerprint: str = ""  # of its files in the registry

    @property
    def key(self) -> tuple[int, int]:
        return self.version, self.created

    @property
    def digest(self) -> str:
        return (self.model or self.package).partition(".")[0]

    def at(self, version: Version) -> "Champion":
        return replace(self, version=version.number, created=version.created)


def champion_in(values: Values | None) -> Champion | None:
    return Champion(**values) if values else None


def files_in(pinned: Pinned) -> Champion:
    """Return the files of an input that is a model, or a version of one."""
    names = {pin.artifact.endswith(".zip"): pin.artifact for pin in pinned.pins}
    version = pinned.pins[0].partition.rpartition(" ")[2]
    return Champion(int(version or 0), model=names.get(False, ""), package=names.get(True, ""))


def target_of(move: Effect) -> Champion | None:
    """None stands for no alias, which only the adoption of a deleted one leads to."""
    return champion_in(move.change["to"])


def number_of(champion: Champion | None) -> int | None:
    return champion.version if champion else None


@dataclass(frozen=True)
class Line:
    effects: tuple[Effect, ...]
    alias: str

    @cached_property
    def moves(self) -> list[Effect]:
        return [effect for effect in self.of_kind(MOVE) if effect.change["alias"] == self.alias]

    @property
    def open_move(self) -> Effect | None:
        return self.moves[-1] if self.moves and self.moves[-1].state in UNSETTLED else None

    @property
    def recorded(self) -> Champion | None:
        """What the alias was last known to be set to."""
        return next((target_of(move) for move in reversed(self.moves) if move.state is State.APPLIED), None)

    @property
    def wanted(self) -> Champion | None:
        """What the newest authorised intent asks for."""
        return target_of(self.open_move) if self.open_move else self.recorded

    @property
    def seat(self) -> Effect | None:
        """The newest intent for the challenger's alias."""
        return next(reversed(self.of_kind(SEAT)), None)

    @property
    def challenger(self) -> Champion | None:
        return target_of(self.seat) if self.seat else None

    @property
    def expected(self) -> int | None:
        """Where a new move should find the alias: where the one that it supersedes would have."""
        expected: int | None = self.open_move.expected["version"] if self.open_move else number_of(self.recorded)
        return expected

    @property
    def is_overruled(self) -> bool:
        """Whether someone else's move away from a champion of ours was adopted, and nothing was promoted since."""
        chosen = (move for move in reversed(self.moves) if move.change["why"] in (Why.PROMOTION, Why.ADOPTION))
        return any(move.change["why"] == Why.ADOPTION and move.change["from"] for move in islice(chosen, 1))

    @cached_property
    def earlier(self) -> list[Champion]:
        """The champions to which rollbacks lead, nearest last."""
        stack: list[Champion | None] = []
        for move in self.moves:
            if move.state is not State.APPLIED and move is not self.open_move:
                continue
            why, target = move.change["why"], target_of(move)
            keys = [champion and champion.key for champion in stack]
            if target and target.key in keys:  # a rollback, by us or by hand; or the same move made again
                del stack[keys.index(target.key) :]
            elif why not in (Why.PROMOTION, Why.ADOPTION, Why.ACCEPTANCE):
                del stack[-1:]
            stack.append(target)
        return [champion for champion in stack[:-1] if champion]

    @cached_property
    def barred(self) -> set[str]:
        """The digests of models that a person has moved away from. No run promotes them again."""
        digests: set[str] = set()
        for move in self.moves:
            target = target_of(move)
            digests = (digests | set(move.change["bars"])) - {target.digest if target else ""}
        return digests

    @cached_property
    def known(self) -> dict[tuple[int, int], Champion]:
        """Each version that was registered or adopted, oldest first."""
        made = [registered_by(effect) for effect in self.of_kind(REGISTER) if effect.state is State.APPLIED]
        return {champion.key: champion for champion in [*made, *map(target_of, self.moves)] if champion}

    @cached_property
    def doomed(self) -> set[tuple[int, int]]:
        """The versions that are deleted, or that a request of ours may yet delete."""
        deletions = (effect for effect in self.of_kind(DELETE) if effect.state is not State.REFUSED or effect.strays)
        return {(effect.change["version"], effect.change["created"]) for effect in deletions}

    @cached_property
    def gone(self) -> set[tuple[int, int]]:
        deletions = (effect for effect in self.of_kind(DELETE) if effect.state is State.APPLIED)
        return {(effect.change["version"], effect.change["created"]) for effect in deletions}

    @cached_property
    def served(self) -> list[Champion]:
        """Each version that has been the champion, oldest first."""
        return [target for move in self.moves if move.state is State.APPLIED and (target := target_of(move))]

    def of_kind(self, kind: str) -> list[Effect]:
        return [effect for effect in self.effects if effect.kind == kind]

    def lineage_of(self, version: Champion) -> dict[str, str]:
        """Return the tags with which some files were last registered."""
        made = [e.change["lineage"] for e in self.of_kind(REGISTER) if e.change["files"]["package"] == version.package]
        return made[-1] if made else {}

    def has_decided_on(self, digest: str) -> bool:
        """Say whether a model is the champion already, or barred, so that there is nothing to approve."""
        return digest in self.barred or bool(self.wanted and self.wanted.digest == digest)

    def rival_of(self, digest: str) -> Champion | None:
        """Return the champion that a candidate must beat. It stays the same once the candidate has taken its place."""
        if self.has_decided_on(digest):
            for move in reversed(self.moves):
                is_judged = move.change["why"] in (Why.PROMOTION, Why.ACCEPTANCE)
                if is_judged and (target := target_of(move)) and target.digest == digest:
                    return champion_in(move.change["from"])
        return self.wanted

    def live(self, keep: int) -> set[tuple[int, int]]:
        """Return the versions that the alias, a rollback or an unsettled intent refers to."""
        moves = (*self.moves, *self.of_kind(SEAT))
        unsettled = [target_of(move) for move in moves if move.state in UNSETTLED or move.strays]
        newest = list(self.known.values())[-1:]  # it may be between its registration and its promotion
        champions = [self.recorded, self.wanted, self.challenger, *self.earlier[-keep:], *unsettled, *newest]
        return {champion.key for champion in champions if champion}


def registered_by(effect: Effect) -> Champion:
    return Champion(**effect.change["files"] | {name: effect.result[name] for name in ("version", "created")})


def read_line(connection: Connection, model: str, alias: str) -> Line:
    return Line(tuple(effects_of(connection, release_of(model))), alias)


def line_of(ledger: Ledger, model: str, alias: str) -> Line:
    with ledger.reading() as connection:
        return read_line(connection, model, alias)
