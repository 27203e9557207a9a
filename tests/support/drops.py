"""A folder of delivered files, and `fullcount init` on it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from fullcount.project.loader import load_project
from support.projects import ScratchProject

REGIONS = ("North", "South", "East", "West", "Centre", "Islands")


def moments(count, first="2025-03-10", **step):
    return [datetime.fromisoformat(first) + timedelta(**(step or {"days": 1})) * at for at in range(count)]


def daily(content, count=4, extension="csv"):
    """Return files by name. `content` gets the day of the month, from 1."""
    return {f"2025-03-{day:02}.{extension}": content(day) for day in range(1, count + 1)}


def months(count):
    return [datetime(2024 + at // 12, at % 12 + 1, 1) for at in range(count)]


def table(header, rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header.split(","), *rows])


def orders(moment, count=12, tag=""):
    rows = [
        (f"{tag}{moment:%m%d%H}-{at}", moment.date(), REGIONS[at % 3], f"{at * 7 + moment.day}.25")
        for at in range(count)
    ]
    return table("order_id,day,region,amount", rows)


@dataclass
class Drop:
    project: ScratchProject

    def write(self, name, content):
        return self.project.write(f"drop/{name}", content)

    def fill(self, spelling, times, content=orders):
        for moment in times:
            self.write(moment.strftime(spelling), content(moment))

    def call(self, *options, name="feed"):
        root = self.project.root
        return self.project.call("init", root, "--from", root / "drop", "--name", name, *options)

    def init(self, *options, name="feed"):
        """Return the feed as a run will load it. What init said is kept in `said`."""
        called = self.call(*options, name=name)
        assert called.status == 0, called.text
        self.said, self.text = called.out, (self.project.root / "fullcount.yaml").read_text()
        return load_project(self.project.root).settings.feeds[name]

    def types(self):
        return {name: column.type for name, column in self.init().columns.items()}

    def loaded(self, files, *options):
        """Run `init` and a build. Return the rows that readers get, or else why there are none."""
        for name, content in (files if isinstance(files, dict) else {"t.csv": files}).items():
            self.write(name, content)
        if (called := self.call(*options)).status:
            return called.err
        self.said, self.feed = called.out, load_project(self.project.root).settings.feeds["feed"]
        if "built" not in self.project.build()["feed"]:
            return self.project.call("status", "--json").out
        return self.project.query("SELECT * EXCLUDE _partition FROM feed")

    def builds(self, partitions):
        return self.project.build() == {"feed": {"built": partitions}}
