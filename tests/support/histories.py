"""Long histories, judged without files or a ledger."""

from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from asset_checks.history.baseline import Baseline
from asset_checks.history.lessons import Lesson
from asset_checks.history.profiles import Profiler
from fullcount.assignment import Assignment
from fullcount.periods import Cadence, Calendar
from fullcount.project.history import Compared
from fullcount.records import Result

DAILY = Calendar(Cadence.DAY, ZoneInfo("UTC"))


class Replayed:
    def __init__(self, calendar=DAILY, holidays=(), **settings):
        self.calendar = calendar
        self._declared = Compared(history={"duplicates": False} | settings, holidays=holidays)
        self._baseline = Baseline(self._declared, calendar, None)
        self.review = None  # of the last partition

    @property
    def said(self):
        return " ".join(problem.message for problem in self.review.problems)

    def band(self, period):
        return self._baseline.band(self.calendar.key(period), Result())

    def holds(self, period, rows, accept=False):
        """`rows` is a number, the columns of a table, or what `profiled` has made of one."""
        key, result = self.calendar.key(period), rows
        if not isinstance(rows, Result):
            result = Result(rows_out=rows) if isinstance(rows, int) else self.profiled(period, pa.table(rows))
        band, review = self._baseline.band(key, result), self._baseline.review(key, result)
        self.review, is_held = review, any(not problem.is_warning for problem in review.problems)
        if is_held and not accept:
            self._baseline.add_held(key, result, review.signals)
        else:
            overruled = review.signals or review.settled
            self._baseline.add(key, result, Lesson(overruled, review.doubts, band and band.expected, is_held))
        return is_held

    def profiled(self, period, table):
        interval = self.calendar.interval(period)
        profiler = Profiler(self._declared, Assignment(Path(), None, Path(), self.calendar.zone, "feed", "", interval))
        profiler.add(table)
        return Result(rows_out=table.num_rows, profile=profiler.profile(Path("unread"), table.column_names))


MONDAY = DAILY.period_of("2025-03-03")
SHOPS = ("north", "south", "east", "west", "isles")


def sales(period, rows=1000, noise=0.1, hours=(8, 20), calendar=DAILY):
    """A day of a till's records, in order of time. The count varies by `noise`."""
    chance = np.random.default_rng(period)
    count = round(rows * chance.lognormal(0, noise))
    seconds = np.sort(chance.integers(hours[0] * 3600, hours[1] * 3600, count))
    return pa.table(
        {
            "at": pa.array(int(calendar.start(period).timestamp()) + seconds, pa.timestamp("s", "UTC")),
            "shop": chance.choice(SHOPS, count, p=[0.4, 0.3, 0.2, 0.06, 0.04]),
            "item": np.char.add("item no. ", chance.integers(0, 400, count).astype(str)),
            "units": chance.integers(1, 30, count),
            "amount": chance.lognormal(6, 0.5, count).round(2),
        }
    )


def after_weeks(table_of=sales, days=35, **settings):
    """Return a feed that has had so many whole days, and the period that comes next."""
    feed = Replayed(**settings)
    assert not any(feed.holds(period, table_of(period)) for period in range(MONDAY, MONDAY + days)), feed.said
    return feed, MONDAY + days


def without(table, start, stop):
    return pa.concat_tables([table[:start], table[stop:]])


def changed(table, **columns):
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)
