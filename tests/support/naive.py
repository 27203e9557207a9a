"""A project as a person would keep it on paper: all that was ever delivered, and what must follow from it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from support.ends import ASKED, SOURCES, TARGETS

PERIODS = 8
ABSENT, WAITS = "absent", "waits"
STARTS = {
    "hour": [datetime(2025, 3, 5, 20) + timedelta(hours=n) for n in range(PERIODS)],
    "day": [datetime(2025, 3, 6) + timedelta(days=n) for n in range(PERIODS)],
    "week": [datetime(2025, 2, 10) + timedelta(weeks=n) for n in range(PERIODS)],
    "month": [datetime(2024, 3 + n, 1) for n in range(PERIODS)],
}
COARSER = {"hour": "day", "day": "week", "week": "month"}
MAIL = """\
def send(effect, rows):
    amounts = rows["amount" if "amount" in rows else "total"].astype(int)
    times = [moment.timestamp() for moment in rows.seen] if "seen" in rows else []
    with open("sent.log", "a") as log:
        log.write(repr((effect.partition, sorted(zip(rows.id, amounts.tolist())), sorted(times))) + "\\n")
"""


@dataclass(frozen=True)
class Declared:
    """The settings that are drawn at the start. Those from `name` on are edited later."""

    every: str
    has_parts: bool
    has_key: bool
    window: int
    offset: int
    delivery: str
    mail_reads_all: bool
    zone: str
    export: str | None  # the kind of target
    source: str | None  # the setting by which a second feed asks for its rows
    name: str = "orders"
    mail: str = "mail"
    amount: str = "amount"
    amount_type: str = "text"
    start: int = 0
    has_note: bool = False  # a column that every file has
    has_extra: bool = False  # one that no file has
    has_seen: bool = True
    has_file_column: bool = False

    def key(self, index):
        return STARTS[self.every][index].strftime("%Y-%m-%d-%H:%M" if self.every == "hour" else "%Y-%m-%d")

    def file(self, index, part):
        return f"{STARTS[self.every][index]:%Y-%m-%d_%H}{f'_{part}' if self.has_parts else ''}.csv"

    def sections(self):
        other = "total" if self.amount == "amount" else "amount"
        columns = {"id": "text", self.amount: {"type": self.amount_type, "aliases": [other]}}
        columns |= {"seen": "timestamp"} if self.has_seen else {}
        columns |= {"note": "text"} if self.has_note else {}
        columns |= {"extra": {"type": "float", "required": False}} if self.has_extra else {}
        feed = {
            "files": f"inbox/{{date:%Y-%m-%d_%H}}{'_*' if self.has_parts else ''}.csv",
            "every": self.every,
            "start": self.key(self.start),
            "end": self.key(PERIODS - 1),
            "columns": columns,
            "key": ["id"] if self.has_key else [],
            **({"file_column": "file"} if self.has_file_column else {}),
        }

        def summing(column, asset, **window):
            inputs = [{"asset": asset, "as": "x", **window}]
            return {"sql": f"SELECT sum({column}::BIGINT)::BIGINT AS n FROM x", "inputs": inputs}

        balance = "SELECT (SELECT n FROM totals) + coalesce((SELECT n FROM earlier), 0) AS n"
        datasets = {
            "totals": summing(self.amount, self.name),
            "recent": summing(self.amount, self.name, window=self.window, offset=self.offset),
            "running": summing("n", "totals", window="all") | {"every": self.every},
            "overall": summing("n", "totals", window="all", allow_gaps=True),
            "balance": {
                "sql": balance,
                "inputs": ["totals", {"asset": "balance", "as": "earlier", "offset": -1}],
                "columns": {"n": "integer"},
            },
        }
        if self.every in COARSER:
            weeks = {"boundary_week": "last_day"} if self.every == "week" else {}
            datasets["coarse"] = summing("n", "totals", **weeks) | {"every": COARSER[self.every], "partial": True}
        read = {"asset": self.name, "as": "rows", "columns": [] if self.mail_reads_all else ["id", self.amount]}
        mail = {"inputs": [read], "apply": "mail.py:send", "delivery": self.delivery}
        return {
            "timezone": self.zone,
            "retention": "0s",
            "feeds": {self.name: feed} | ({"asked": ASKED | SOURCES[self.source]} if self.source else {}),
            "exports": {"copy": {"input": self.name, "columns": ["id"]} | TARGETS[self.export]} if self.export else {},
            "datasets": datasets,
            "effects": {self.mail: mail},
        }

    def coarse_key(self, index):
        start = STARTS[self.every][index]
        if self.every == "week":
            return f"{start + timedelta(6):%Y-%m}-01"
        return f"{start - timedelta(start.weekday() if self.every == 'day' else 0):%Y-%m-%d}"


@dataclass
class Period:
    delivered: dict = field(default_factory=dict)  # by part, its rows: id, amount as written, and local time
    served: dict = field(default_factory=dict)  # likewise, as last published
    in_inbox: set = field(default_factory=set)
    bad: str | None = None  # the part that cannot be read
    is_withdrawn: bool = False
    was_withdrawn: bool = False
    may_be_collected: bool = False


def rows_of(declared, index, parts):
    """Return the rows that readers must get for some parts, in the order of `columns_of`."""
    return [
        (
            declared.key(index),
            id_,
            int(amount) if declared.amount_type == "integer" else amount,
            *([seen.replace(tzinfo=ZoneInfo(declared.zone)).timestamp()] if declared.has_seen else []),
            *([f"note {id_}"] if declared.has_note else []),
            *([None] if declared.has_extra else []),
            *([declared.file(index, part)] if declared.has_file_column else []),
        )
        for part, rows in parts.items()
        for id_, amount, seen in rows
    ]


def columns_of(declared):
    optional = {
        "epoch(seen)": declared.has_seen,
        "note": declared.has_note,
        "extra": declared.has_extra,
        "file": declared.has_file_column,
    }
    return ", ".join(["_partition", "id", declared.amount, *(name for name, has in optional.items() if has)])


def results_of(declared, periods):
    """Return, by dataset and key, the number that must be served, or else ABSENT or WAITS."""
    span = range(declared.start, PERIODS)

    def total(period):
        if period.is_withdrawn or not period.served:
            return ABSENT if period.is_withdrawn else WAITS
        return sum(int(amount) for rows in period.served.values() for _, amount, _ in rows)

    def summed(indexes):
        found = [totals[index] for index in indexes]
        numbers = [value for value in found if isinstance(value, int)]
        return WAITS if WAITS in found else sum(numbers) if numbers else ABSENT

    totals = {index: total(periods[index]) for index in span}
    ends = {index: index + 1 + declared.offset for index in span}
    recent = {i: summed(range(end - declared.window, end)) for i, end in ends.items() if end - declared.window in span}
    running = {index: summed(range(span.start, index + 1)) for index in span}
    balance = {index: ABSENT if totals[index] == ABSENT else running[index] for index in span}
    by_index = {"totals": totals, "recent": recent, "running": running, "balance": balance}
    results = {name: {declared.key(index): value for index, value in found.items()} for name, found in by_index.items()}
    results["overall"] = {"": sum(value for value in totals.values() if isinstance(value, int)) or ABSENT}
    if declared.every in COARSER:
        keys = {declared.coarse_key(index) for index in span}
        results["coarse"] = {key: summed(i for i in span if declared.coarse_key(i) == key) for key in keys}
    return results
