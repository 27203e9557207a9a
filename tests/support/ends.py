"""The outside systems of a drawn project: a table that a feed asks for its rows, and the targets of an export."""

import sqlite3
from collections import Counter
from contextlib import closing

import pyarrow.dataset

DAYS = ("2025-03-03", "2025-03-04", "2025-03-05")
ASKED = {"every": "day", "start": DAYS[0], "end": DAYS[-1], "recheck": len(DAYS), "key": ["id"]}
ASKED |= {"columns": {"id": "integer", "day": "date", "n": "integer"}}
SOURCES = {
    "database": {"database": "sqlite:///source.db", "table": "payments", "date_column": "day"},
    "python": {"python": "api.py:payments"},
}
TARGETS = {"table": {"to": "sqlite:///target.db", "table": "copy"}, "lake": {"to": "lake", "format": "parquet"}}
_API = """\
import sqlite3

def payments(partition_date):
    rows = sqlite3.connect("source.db").execute("SELECT * FROM payments WHERE day = ?", [str(partition_date)])
    yield [dict(zip(["id", "day", "n"], row)) for row in rows]
"""


def _run(file, statement, values=()):
    with closing(sqlite3.connect(file, timeout=60)) as connection, connection:
        return connection.execute(statement, values).fetchall()


class Source:
    def __init__(self, project, chance):
        self.project, self.chance, self.file = project, chance, project.root / "source.db"
        project.write("api.py", _API)
        _run(self.file, "CREATE TABLE payments (id INTEGER PRIMARY KEY, day DATE, n INTEGER)")
        for day in DAYS * 3:
            self._add(day)

    def _add(self, day):
        _run(self.file, "INSERT INTO payments (day, n) VALUES (?, ?)", [day, self.chance.randrange(100)])

    def move_on(self):
        """Now and then a row comes late, or is updated."""
        day, luck = self.chance.choice(DAYS), self.chance.random()
        if luck < 0.2:
            self._add(day)
        elif luck < 0.4:
            _run(self.file, "UPDATE payments SET n = n + 1 WHERE day = ?", [day])

    def compare(self):
        served = self.project.query("SELECT id, _partition, n FROM asked ORDER BY id")
        assert served == _run(self.file, "SELECT * FROM payments ORDER BY id")


def exported(root, kind):
    """Return the partition and the id of each row in a target."""
    if kind == "table":
        is_there = (root / "target.db").exists() and _run(root / "target.db", "SELECT 1 FROM sqlite_master")
        return Counter(_run(root / "target.db", "SELECT _partition, id FROM copy") if is_there else [])
    rows = pyarrow.dataset.dataset(root / "lake", partitioning="hive").to_table() if (root / "lake").exists() else []
    return Counter((row["partition_key"], row["id"]) for row in (rows.to_pylist() if len(rows) else []))
