"""Do ordinary things to a running project, in seeded order, and compare it with a naive recomputation after each.

For a long run, in tests/: python -m support.day_two FIRST_SEED COUNT
"""

import ast
import os
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from unittest import mock

from fullcount.errors import UsageError
from fullcount.ledger.attempts import heads_of, newest_attempt_id
from fullcount.site import open_site
from fullcount.user_code import identity
from fullcount.workers.pool import Pool
from support.ends import SOURCES, TARGETS, Source, exported
from support.naive import COARSER, MAIL, PERIODS, STARTS, WAITS, Declared, Period, columns_of, results_of, rows_of
from support.projects import REPOSITORY, ScratchProject, WarmPool

ZONES = ("UTC", "Asia/Tokyo", "America/Sao_Paulo")
OPERATIONS = {  # with their weights
    **{"deliver": 5, "correct": 5, "add_a_part": 4, "archive": 6, "remove": 2, "edit": 9, "rename": 2, "skip": 1},
    **{"retract": 2, "restore": 2, "accept": 3, "approve": 2, "gc": 3, "kill": 0.5, "change_the_writer": 2},
}
STEPS = 9
REASON = ("--reason", "drawn")


@contextmanager
def oracle_pool(folder):
    with mock.patch.dict(os.environ, PYTHONPATH=str(REPOSITORY / "tests")):
        pool = WarmPool(folder, 1, ["orchestration_assets.effects.task", "support.other_writer"])
        pool.start()
    try:
        yield pool
    finally:
        Pool.close(pool)


class Sequence:
    def __init__(self, root, pool, seed):
        self.project, self.pool, self.chance = ScratchProject(root, pool), pool, random.Random(seed)
        pool._root, choose = root, self.chance.choice  # tasks run in the project's folder
        outside = random.Random(f"outside {seed}")
        self.declared = Declared(
            export=outside.choice([*TARGETS, *[None] * 4]),
            source=outside.choice([*SOURCES, *[None] * 10]),
            every=choose(["hour", "day", "day", "week", "month"]),
            has_parts=choose([True, True, False]),
            has_key=choose([True, False]),
            window=choose([1, 2, 3]),
            offset=choose([0, 0, -1, -2]),
            delivery=choose(["at_most_once", "at_least_once"]),
            mail_reads_all=choose([True, False]),
            zone=choose(ZONES),
            amount_type=choose(["text", "integer"]),
        )
        self.source = self.declared.source and Source(self.project, outside)
        self.periods = [Period() for _ in range(PERIODS)]
        self.ids, self.writer, self.done = 0, 0, []
        self.sent, self.may_resend, self.sends_seen = {}, set(), 0

    def play(self):
        self.project.write("mail.py", MAIL)
        self.project.declare(**self.declared.sections())
        for _ in range(self.chance.randrange(3, PERIODS)):
            self.deliver()
        self.run()
        while len(self.done) < STEPS:
            (name,) = self.chance.choices(list(OPERATIONS), list(OPERATIONS.values()))
            self.done.append(name)
            if getattr(self, name)() is False:  # nothing lends itself to it
                self.done.pop()
            else:
                self.run()

    # Operations

    def deliver(self):
        empty = [index for index, period in self.in_span() if not period.delivered or period.is_withdrawn]
        return bool(empty) and self.write(empty[0] if self.chance.random() < 0.8 else self.chance.choice(empty), "a")

    def correct(self):
        if (index := self.pick(lambda period: period.delivered and not period.is_withdrawn)) is None:
            return False
        period = self.periods[index]
        return self.write(
            index, period.bad or self.chance.choice(sorted(period.delivered)), self.chance.random() < 0.25
        )

    def add_a_part(self):
        index = self.pick(lambda period: period.delivered and not (period.bad or period.is_withdrawn))
        return self.declared.has_parts and index is not None and self.write(index, f"p{self.chance.randrange(999):03}")

    def archive(self):
        share = self.chance.choice([0.5, 1])
        for index, period in enumerate(self.periods):
            chosen = {part for part in sorted(period.in_inbox) if self.chance.random() < share}
            for part in set(period.in_inbox) if period.bad and chosen else chosen:
                (self.project.root / "inbox" / self.declared.file(index, part)).unlink()
                period.in_inbox.remove(part)

    def remove(self):
        def gone(period):
            return sorted(period.served.keys() - period.in_inbox)

        def has_a_spare(period):
            return (
                period.served == period.delivered
                and len(period.served) > 1
                and gone(period)
                and not period.is_withdrawn
            )

        if (index := self.pick(has_a_spare)) is None:
            return False
        part = self.chance.choice(gone(self.periods[index]))
        self.decide("remove", index, "--file", self.declared.file(index, part))
        del self.periods[index].delivered[part]
        return True

    def edit(self):
        old, choose = self.declared, self.chance.choice
        is_archived = any(p.served.keys() - p.in_inbox and not (p.is_withdrawn or p.bad) for _, p in self.in_span())
        edits = {
            "amount": "total" if old.amount == "amount" else "amount",
            "amount_type": "text" if old.amount_type == "integer" else "integer",
            "zone": choose([zone for zone in ZONES if zone != old.zone]),
            "start": choose([start for start in range(4) if start != old.start]),
            **{name: not getattr(old, name) for name in ("has_note", "has_extra", "has_seen", "has_file_column")},
            **({"every": COARSER[old.every]} if is_archived and old.every in ("hour", "day") else {}),
        }
        setting = choose(sorted(edits))
        self.done[-1] = f"edit {setting}={edits[setting]}"
        new = replace(old, **{setting: edits[setting]}) if setting != "every" else old
        sections = new.sections()
        if setting == "every":
            sections["feeds"][old.name]["every"] = edits[setting]
            sections["datasets"] = {}
        self.project.declare(**sections)
        if (refusal := self.refusal()) is None:
            assert setting != "every"
            self.declared = new
        elif setting == "zone" and choose([True, False]):
            assert self.project.call("keep", old.name, *REASON, "--shift-times").status == 0
            self.declared = new
        else:
            is_exact = setting in ("amount", "has_extra", "has_file_column") or edits[setting] in ("integer", False)
            assert setting == "start" or not is_exact, refusal
            assert any(p.delivered.keys() - p.in_inbox or p.served != p.delivered for p in self.periods), refusal
            self.project.declare(**old.sections())
        return True

    def rename(self):
        setting = self.chance.choice(["name", "name", "mail"])
        old = getattr(self.declared, setting)
        self.declared = replace(self.declared, **{setting: f"{old}x"})
        self.project.declare(**self.declared.sections())
        must_refuse = any(
            p.served and not p.is_withdrawn and (setting == "mail" or p.served.keys() - p.in_inbox)
            for _, p in self.in_span()
        )
        if must_refuse:
            assert f"fullcount rename {old} {old}x" in self.refusal()
        assert self.project.call("rename", old, f"{old}x").status == 0

    def skip(self):
        return self.withdraw("skip", self.pick(lambda period: not (period.served or period.is_withdrawn)))

    def retract(self):
        return self.withdraw("retract", self.pick(lambda period: period.served and not period.is_withdrawn))

    def restore(self):
        def can_come_back(period):
            return period.is_withdrawn and not (period.may_be_collected or period.was_withdrawn)

        if (index := self.pick(can_come_back)) is None:
            return False
        called = self.project.call("restore", self.declared.name, self.declared.key(index), *REASON)
        if called.status:  # its rows cannot follow an edit that was made meanwhile
            assert self.refusal(), called.text
            self.decide("retract", index)
            return True
        self.periods[index].is_withdrawn, self.periods[index].served = False, {}
        return True

    def accept(self):
        index = self.pick(lambda period: period.delivered != period.served and not (period.bad or period.is_withdrawn))
        if index is not None:
            self.decide("accept", index)
            self.periods[index].served = dict(self.periods[index].delivered)
        return index is not None

    def approve(self):
        waiting = [key for key, status in self.statuses(self.declared.mail).items() if status == "waiting"]
        asking = [key for key in waiting if "outdated" in self.project.reasons(self.declared.mail, key)]
        if asking:
            assert self.project.call("approve", self.declared.mail, asking[0]).status == 0
            self.may_resend.add(asking[0])
        return bool(asking)

    def gc(self):
        assert self.project.call("gc").status == 0
        for period in self.periods:
            period.may_be_collected |= period.is_withdrawn

    def kill(self):
        self.correct(), self.deliver()
        before = self.newest_attempt()
        with self.project.spawn("run") as process:
            while process.poll() is None and self.newest_attempt() == before:
                time.sleep(0.005)
            time.sleep(self.chance.random() / 4)
            process.kill()
        time.sleep(0.2)  # for its workers to notice
        for effect in self.project.json("effects", "list", "--unsettled"):
            if effect["state"] == "unknown" and self.declared.delivery == "at_most_once":
                has_landed = any(key == effect["partition"] for key, *_ in self.sends()[self.sends_seen :])
                self.project.call(
                    "effects", "settle", effect["id"], "--applied" if has_landed else "--not-applied", *REASON
                )

    def change_the_writer(self):
        self.writer += 1
        self.project.write("writer", str(self.writer))

    # Their parts

    def in_span(self):
        return list(enumerate(self.periods))[self.declared.start :]

    def pick(self, suits):
        return self.chance.choice([index for index, period in self.in_span() if suits(period)] or [None])

    def write(self, index, part, is_bad=False):
        period, start, rows = self.periods[index], STARTS[self.declared.every][index], []
        for _ in range(self.chance.randrange(2, 6)):
            self.ids += 1
            rows.append((f"r{self.ids}", f"{self.chance.randrange(1, 130):02}", start + timedelta(seconds=self.ids)))
        lines = [f"{id_},{amount},{seen},note {id_}\n" for id_, amount, seen in rows] + [
            "one,too,many,of,them\n"
        ] * is_bad
        self.project.write(f"inbox/{self.declared.file(index, part)}", "id,amount,seen,note\n" + "".join(lines))
        if period.is_withdrawn:  # only what is in the inbox is judged anew
            period.delivered = {name: rows for name, rows in period.delivered.items() if name in period.in_inbox}
            period.bad = period.bad if period.bad in period.in_inbox else None
            period.is_withdrawn, period.was_withdrawn, period.served = False, True, {}
        period.delivered[part] = rows
        period.in_inbox.add(part)
        period.bad = part if is_bad else None if period.bad == part else period.bad
        return True

    def withdraw(self, verb, index):
        if index is None or (verb == "retract" and self.periods[index].delivered != self.periods[index].served):
            return False
        self.decide(verb, index)
        self.periods[index].is_withdrawn, self.periods[index].may_be_collected = True, False
        return True

    def decide(self, verb, index, *more):
        called = self.project.call(verb, self.declared.name, self.declared.key(index), *more, *REASON)
        assert called.status == 0, called.text

    def build(self):
        real = identity._version_of
        with mock.patch.object(
            identity, "_version_of", lambda name: f"{self.writer}" if name == "pyarrow" else real(name)
        ):
            return self.project.build(pool=self.pool)

    def refusal(self):
        before = self.newest_attempt()
        try:
            self.build()
        except UsageError as error:
            assert self.newest_attempt() == before
            self.done[-1] += " (refused)"
            return str(error)
        return None

    def newest_attempt(self):
        with open_site(self.project.root) as site:
            return newest_attempt_id(site.ledger)

    def statuses(self, asset):
        with open_site(self.project.root) as site:
            return {key: head.status for key, head in heads_of(site.ledger, asset).items()}

    def sends(self):
        log = self.project.root / "sent.log"
        return [ast.literal_eval(line) for line in log.read_text().splitlines()] if log.exists() else []

    # The comparison

    def run(self):
        if self.source:
            self.source.move_on()
        counts = self.build()
        assert not any(each.get("failed") for each in counts.values()), self.project.call("status").text
        self.compare_the_feed()
        self.compare_the_datasets()
        self.compare_the_sends()
        if self.source:
            self.source.compare()
        if self.chance.random() < 0.2:
            before = self.newest_attempt()
            self.build()
            assert self.newest_attempt() == before, "a second run found more to do"

    def compare_the_feed(self):
        declared, statuses, wanted = self.declared, self.statuses(self.declared.name), []
        for index, period in self.in_span():
            status = statuses.get(declared.key(index))
            if period.delivered and not period.is_withdrawn:
                assert status == "held" if period.bad else status in ("held", "published"), (index, status)
                # Only a delivery that is not published yet may be held.
                assert status == "published" or period.delivered != period.served, (index, status)
                period.served = dict(period.delivered) if status == "published" else period.served
                wanted += rows_of(declared, index, period.served)
        got = self.project.query(f"SELECT {columns_of(declared)} FROM {declared.name}")
        assert Counter(got) == Counter(wanted), (Counter(got) - Counter(wanted), Counter(wanted) - Counter(got))
        if declared.export:
            assert exported(self.project.root, declared.export) == Counter(row[:2] for row in wanted)

    def compare_the_datasets(self):
        results = results_of(self.declared, self.periods)
        anything = "(SELECT NULL::BIGINT AS n WHERE false)"  # a dataset with no partition has no columns
        selects = [
            f"SELECT '{name}' AS asset, _partition, n FROM (FROM {name} UNION ALL BY NAME {anything})"
            for name in results
        ]
        rows = self.project.query(" UNION ALL ".join([*selects, "SELECT asset, _partition, NULL FROM _behind"]))
        got = {(name, key): n for name, key, n in rows if n is not None}
        behind = {(name, key) for name, key, n in rows if n is None}
        wanted = {(name, key): value for name, found in results.items() for key, value in found.items()}
        for place in got.keys() | wanted.keys():
            if wanted.get(place) == WAITS:
                assert place not in got or place in behind, place
            else:
                value = wanted.get(place) if isinstance(wanted.get(place), int) else None
                assert (got.get(place), place in behind) == (value, False), (place, got.get(place), value)

    def compare_the_sends(self):
        declared, sends = self.declared, self.sends()
        for key, rows, times in sends[self.sends_seen :]:
            if key in self.sent:
                old_rows, old_times = self.sent[key]
                has_cause = rows != old_rows or (times and old_times and times != old_times)
                is_repeated_by_a_kill = self.done[-1:] == ["kill"] and declared.delivery == "at_least_once"
                assert has_cause or is_repeated_by_a_kill, f"{key} was sent again for nothing"
                assert declared.delivery == "at_least_once" or key in self.may_resend, f"{key} was sent twice"
            self.may_resend.discard(key)
            self.sent[key] = rows, times
        self.sends_seen, statuses = len(sends), self.statuses(declared.mail)
        for index, period in self.in_span():
            key = declared.key(index)
            if period.served and not period.is_withdrawn:
                rows = sorted((id_, int(amount)) for part in period.served.values() for id_, amount, _ in part)
                is_waiting = declared.delivery == "at_most_once" and statuses[key] == "waiting"
                assert self.sent[key][0] == rows or is_waiting, f"{key} was not sent"


def play(seeds):
    """Return the operations that were done, and a report for each sequence that went wrong."""
    done, failures = Counter(), []
    with tempfile.TemporaryDirectory() as folder, oracle_pool(Path(folder)) as pool:
        for seed in seeds:
            with tempfile.TemporaryDirectory(dir=folder) as root:
                sequence = Sequence(Path(root), pool, seed)
                try:
                    sequence.play()
                except Exception:
                    status = "".join(
                        line for line in sequence.project.call("run").text.splitlines(True) if ": " in line
                    )
                    story = f"seed {seed}: {sequence.declared}\n{sequence.done}\n{traceback.format_exc(-2)}{status}"
                    failures.append(story)
                done.update(name.split()[0] + " refused" * name.endswith("(refused)") for name in sequence.done)
    return done, failures


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    operations, failed = Counter(), 0
    for start in range(first, first + count, 25):  # a worker's path grows with each project
        done, failures = play(range(start, min(start + 25, first + count)))
        operations, failed = operations + done, failed + len(failures)
        print(*failures, f"up to seed {min(start + 25, first + count) - 1}: {failed} failed", sep="\n", flush=True)
    print(dict(operations))
    sys.exit(bool(failed))
