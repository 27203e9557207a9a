"""Draw what happens to a database feed and its exports, and compare each end with a naive model after every step."""

import random
from collections import Counter

import pyarrow.dataset
import pytest
from support.exports import found
from support.projects import days

KEYS, STEPS = days(5), 10
REASON = ("--reason", "drawn")


class Story:
    def __init__(self, project, database, seed):
        self.project, self.database, self.chance = project, database, random.Random(seed)
        self.source = {key: {at * 1000 + n: n for n in range(20)} for at, key in enumerate(KEYS)}
        self.served, self.withdrawn, self.ids = {}, {}, 10_000
        database.run("CREATE TABLE orders (id INTEGER, placed DATE, n INTEGER)")
        for key in KEYS:
            self.put(key)
        feed = {"database": database.url, "table": "orders", "every": "day", "start": KEYS[0], "end": KEYS[-1]}
        feed |= {"date_column": "placed", "key": ["id"], "columns": {"id": "integer", "placed": "date", "n": "integer"}}
        project.declare(
            feeds={"orders": feed | {"history": {"volume": False, "gaps": False, "rosters": False, "values": False}}},
            exports={
                "bi": {"input": "orders", "to": database.url, "table": "copy"},
                "lake": {"input": "orders", "to": "lake", "format": "parquet"},
            },
        )

    def put(self, key):
        self.database.run(f"DELETE FROM orders WHERE placed = '{key}'")
        rows = [{"id": id_, "day": key, "n": n} for id_, n in self.source[key].items()]
        self.database.run("INSERT INTO orders VALUES (:id, :day, :n)", rows)

    def is_short(self, key):
        return key in self.served and len(self.source[key]) < len(self.served[key])

    def add_a_late_row(self, key):
        self.ids += 1
        self.source[key][self.ids] = 1

    def update(self, key):
        self.source[key][min(self.source[key])] += 1

    def purge(self, key):
        self.source[key] = dict(list(self.source[key].items())[: len(self.source[key]) // 2 + 1])

    def accept(self, key):
        if self.is_short(key):
            assert self.project.call("accept", "orders", key, *REASON).status == 0
            del self.served[key]

    def retract_or_restore(self, key):
        assert self.project.call("restore" if key in self.withdrawn else "retract", "orders", key, *REASON).status == 0
        leaving, joining = (self.withdrawn, self.served) if key in self.withdrawn else (self.served, self.withdrawn)
        joining[key] = leaving.pop(key)

    def tamper(self, key):
        if key in self.served:
            self.database.run(f"UPDATE copy SET n = n + 1 WHERE _partition = '{key}'")
            assert key in found(self.project)["export_drift"]
            self.project.build("bi", force=True)

    def clean_up(self, _):
        assert self.project.call("gc").status == 0

    def run_and_compare(self):
        self.project.build()
        self.served |= {
            key: dict(self.source[key]) for key in KEYS if key not in self.withdrawn and not self.is_short(key)
        }
        wanted = Counter((key, id_, n) for key, rows in self.served.items() for id_, n in rows.items())
        lake = pyarrow.dataset.dataset(self.project.root / "lake", partitioning="hive").to_table().to_pylist()
        assert Counter(self.project.query("SELECT _partition, id, n FROM orders")) == wanted
        assert Counter(self.database.run("SELECT _partition, id, n FROM copy")) == wanted
        assert Counter((row["partition_key"], row["id"], row["n"]) for row in lake) == wanted


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.cluster) for seed in (1, 2))])
def test_the_store_and_every_target_have_what_the_source_last_had_in_full(project, database, seed):
    story = Story(project, database, f"{database.family} {seed}")
    story.run_and_compare()
    steps = [story.add_a_late_row, story.update, story.purge, story.accept, story.retract_or_restore]
    for _ in range(STEPS):
        step, key = story.chance.choice([*steps, story.tamper, story.clean_up]), story.chance.choice(KEYS[:3])
        print(step.__name__, key)
        step(key)
        story.put(key)
        story.run_and_compare()
