"""Seeded schedules of challengers, promotions, rollbacks, clean-up, faults and other people's moves.

Before and after each call to the registry, another actor may take a whole turn or the process may die. A change
may be lost, lose its reply, or be held back and land at any later time. For a long run, in tests/:

    python -m support.schedules 10000
"""

import random
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from sqlalchemy import event

from fullcount.effects.model import UNSETTLED, NotApplied
from fullcount.errors import FullcountError
from fullcount.ledger.database import Ledger
from fullcount.ledger.tables import effects
from fullcount.project.release import OnDrift, Release
from fullcount.releases.challengers import seat
from fullcount.releases.cleanup import clean_model
from fullcount.releases.findings import DRIFT, Found
from fullcount.releases.line import Champion, number_of, target_of
from fullcount.releases.managed import Managed
from fullcount.releases.promotion import promote, roll_back
from fullcount.releases.reconciler import Pass
from fullcount.releases.registry.contract import Unreachable
from fullcount.releases.resolution import resolve
from support.memory_registry import MemoryRegistry

TURNS = 8
CHANGES = ("register", "set_alias", "delete_version")


class Killed(BaseException):
    pass


class Watched(Managed):
    def intend_deletion(self, connection, number, created):
        """Once a deletion is on record, no rollback leads to that version. Until then, one must be spared."""
        is_target = [champion.version for champion in self.line(connection).earlier[-1:]] == [number]
        if is_target and self.registry.real.version(self.name, number):
            self.registry.violations.append(f"version {number} was the rollback target when its deletion was decided")
        return super().intend_deletion(connection, number, created)


class Schedule:
    """It stands between the product and the registry, and so is the registry that the product sees."""

    address = ""

    def __init__(self, ledger, seed, seen):
        self.random, self.name, self.seen = random.Random(seed), f"model_{seed}", seen
        challenger = {"challenger": {"gates": {"any": {"metric": "any", "at_least": 0}}}} if seed % 4 > 1 else {}
        self.real, self.model = MemoryRegistry(), Watched(ledger, self, self.name, Release(keep=1, **challenger))
        self.held_back, self.violations, self.rolled_back = [], [], set()
        self.candidates, self.depth, self.is_calm, self.is_down = 0, 0, False, False
        self.has_strangers, self.strangers_have_set = seed % 2 == 0, set()
        self.last_aliases = set()  # the versions with an alias, as the actor whose turn it is last saw them

    def run(self):
        for _ in range(TURNS):
            try:
                self.turn()
            except Killed:
                with self.model.ledger.writing() as connection:  # as a dead process's claims end
                    connection.execute(effects.update().where(effects.c.asset == self.model.asset), {"busy_until": 0})
        self.is_calm, self.is_down = True, False
        while self.held_back:
            self.land()
        self.check(Pass(self.model).run())

    def check(self, findings):
        line, alias = self.model.line(), self.real.aliases(self.name).get("champion")
        kinds = {finding.kind for finding in findings}
        assert not self.violations, self.violations
        if kinds.intersection(DRIFT):
            assert self.strangers_have_set, f"our own doing was taken for drift: {findings}"
            self.seen["ended in reported drift"] += 1
        else:
            newest = target_of(line.moves[-1]) if line.moves else None
            assert alias == number_of(newest), "the alias is neither the newest intent nor a reported drift"
            assert not [effect for effect in line.effects if effect.state in UNSETTLED]
            assert all(self.real.version(self.name, c.version) for c in line.earlier[-1:] if c.key not in line.gone)
            if line.challenger and line.challenger.key not in line.gone:
                assert self.real.aliases(self.name).get("challenger") == line.challenger.version
                self.seen["ended with the challenger in its place"] += 1
            self.seen["ended at the newest intent"] += 1
        self.seen["late writes repaired in the last pass"] += Found.STALE_WRITE in kinds

    def turn(self):
        actors = [self.promote] * 5 + [
            self.retry,
            self.roll_back,
            self.roll_back,
            self.clean,
            self.clean,
            self.reconcile,
            self.land,
        ]
        actors += [self.move_by_hand, self.decide, self.decide] if self.has_strangers else []
        self.is_down = self.random.random() < (0.4 if self.is_down else 0.04)
        self.depth += 1
        try:
            with suppress(FullcountError):
                self.random.choice(actors)()
        finally:
            self.depth -= 1

    def promote(self):
        self.candidates += 1
        self.retry()

    def retry(self):
        number, rival = self.candidates, self.model.line().wanted
        files = Champion(model=f"{number}.skops", package=f"{number}.zip", fingerprint=f"{number}.zip")

        def authorise(line):
            if number != self.candidates or line.wanted != rival:
                raise FullcountError("It is stale.")
            if files.digest in self.rolled_back:
                self.violations.append(f"model {number} was rolled back, and was to be promoted again")

        if self.model.policy.challenger and not self.model.line().has_decided_on(files.digest):
            seat(self.model, files, {}, "", lambda: authorise(self.model.line()))
        promote(self.model, files, {}, authorise)

    def roll_back(self):
        left = self.model.line().wanted
        target, _ = roll_back(self.model, "test")
        self.seen["rollbacks"] += 1
        if left != target and not self.strangers_have_set:
            self.rolled_back.add(left.digest)

    def clean(self):
        clean_model(self.model)

    def reconcile(self):
        Pass(self.model).run()

    def decide(self):
        resolve(self.model, self.random.choice([OnDrift.ADOPT, OnDrift.RESTORE]), "test")
        self.seen["drift adopted or restored"] += 1

    def move_by_hand(self):
        if versions := self.real.versions(self.name):
            number = self.random.choice(versions).number
            self.strangers_have_set.add(number)
            self.seen["foreign moves and deletions"] += 1
            if self.random.random() < 0.2:
                self.real.delete_version(self.name, number)
            else:
                self.real.set_alias(self.name, "champion", number)

    def land(self):
        if self.held_back:
            self.seen["requests that landed late"] += 1
            with suppress(NotApplied):
                self.deliver(*self.held_back.pop(self.random.randrange(len(self.held_back))))

    def deliver(self, method, arguments, aliased_when_sent):
        if method == "delete_version" and self.real.version(*arguments):
            line, number = self.model.line(), arguments[1]
            needed = {number_of(champion) for champion in (line.recorded, line.wanted, line.challenger)}
            aliased = set(self.real.aliases(self.name).values())
            # No client of MLflow can see a move by hand that comes after its last look.
            is_raced = number in self.strangers_have_set and number not in aliased_when_sent
            if number in needed | aliased and not is_raced:
                self.violations.append(f"version {number} was live when it was deleted")
            self.seen["versions cleaned up"] += 1
        return getattr(self.real, method)(*arguments)

    def __getattr__(self, method):
        def call(*arguments):
            request = method, arguments, self.last_aliases
            self.pause(method)
            fault = self.random.random() if method in CHANGES and not self.is_calm else 1
            if self.is_down or fault < 0.15:
                self.held_back += [request] if fault < 0.11 else []
                self.seen["requests lost or held back"] += 1
                raise Unreachable("The request was lost.")
            reply = self.deliver(*request)
            if method == "aliases":
                self.last_aliases = set(reply.values())
            self.pause(method)
            if fault < 0.25:
                self.seen["replies lost"] += 1
                raise Unreachable("The reply was lost.")
            return reply

        return call

    def pause(self, method):
        chance = self.random.random() / (1 if method in CHANGES else 0.1)
        if not self.is_calm and chance < 0.03:
            self.seen["kills"] += 1
            raise Killed
        if not self.is_calm and chance < 0.15 and self.depth < 3:
            self.seen["turns taken inside another"] += 1
            mine = self.last_aliases
            self.turn()
            self.last_aliases = mine


def run_schedules(folder, seeds):
    ledger, seen = Ledger.at(Path(folder) / "ledger.db"), Counter()
    event.listen(ledger.engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous=OFF"))
    ledger.engine.dispose()
    for seed in seeds:
        try:
            Schedule(ledger, seed, seen).run()
        except Exception as error:
            error.add_note(f"in the schedule with seed {seed}")
            raise
    ledger.close()
    return seen


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for what, count in sorted(run_schedules(scratch, range(*map(int, sys.argv[1:]))).items()):
            print(f"{count:>8,} {what}")
