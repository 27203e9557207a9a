"""Long histories, judged without files or a ledger."""

from pathlib import Path
from zoneinfo import ZoneInfo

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

    def holds(self, period, rows, accept=False):
        """`rows` is a number, or the columns of a table."""
        key = self.calendar.key(period)
        result = Result(rows_out=rows) if isinstance(rows, int) else self._profiled(period, pa.table(rows))
        band, review = self._baseline.band(key, result), self._baseline.review(key, result)
        self.review, is_held = review, any(not problem.is_warning for problem in review.problems)
        if is_held and not accept:
            self._baseline.add_held(key, result.rows_out, review.signals)
        else:
            overruled = review.signals or review.settled
            self._baseline.add(key, result, Lesson(overruled, review.doubts, band and band.expected, is_held))
        return is_held

    def _profiled(self, period, table):
        interval = self.calendar.interval(period)
        profiler = Profiler(self._declared, Assignment(Path(), None, Path(), self.calendar.zone, "feed", "", interval))
        profiler.add(table)
        return Result(rows_out=table.num_rows, profile=profiler.profile(Path("unread"), table.column_names))
