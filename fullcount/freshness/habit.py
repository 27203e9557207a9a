"""The deadline of a feed that declares none: it is late when it is silent for longer than is its habit."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import groupby, islice, pairwise
from statistics import median

from fullcount.freshness.clock import Promise
from fullcount.periods import Cadence, Calendar
from fullcount.project.deadlines import HOLIDAYS, FreshBy

LOOKED_AT = {Cadence.HOUR: 28 * 24, Cadence.DAY: 56, Cadence.WEEK: 12, Cadence.MONTH: 12}  # periods
_LEAST_DELAY = {Cadence.HOUR: 3, Cadence.DAY: 24, Cadence.WEEK: 3 * 24, Cadence.MONTH: 10 * 24}  # hours
_FEWEST_LAGS = 3


class Habit(Promise):
    """It promises no old gap, since nobody has said that the feed has none."""

    def __init__(
        self, asset: str, calendar: Calendar, arrivals: Mapping[int, float | None], holidays: tuple[str, ...]
    ) -> None:
        """`arrivals` are the newest periods on record, each with the time at which it was published."""
        terms = FreshBy.model_construct(delay=_delay(calendar, arrivals), allow_empty=True)
        super().__init__(asset, terms)
        self._calendar, newest = calendar, max(arrivals)
        self._on_holidays = Promise(asset, terms.but(days_off=(HOLIDAYS,)), holidays)
        seen = range(max(min(arrivals), newest - LOOKED_AT[calendar.cadence]), newest + 1)
        self._usual = {self._slot(period) for period in arrivals}
        self._known = {self._slot(period) for period in seen}
        pauses = sorted(
            len(list(run)) for came, run in groupby(filter(self._is_usual, seen), arrivals.__contains__) if not came
        )
        self._owed_from = self._after(newest, pauses[-2] if len(pauses) > 1 else 0)
        self._published = {period for period, at in arrivals.items() if at}

    def covers(self, period: int) -> bool:
        """What has been published is owed by all that is built from it."""
        return period in self._published or (period >= self._owed_from and self._is_usual(period))

    def _is_usual(self, period: int) -> bool:
        """A weekday and hour that has not come round yet is taken to be a working one, unless it is at a weekend."""
        if self._on_holidays.excuses(self._calendar, period):
            return False
        slot = self._slot(period)
        return slot in self._usual or (
            slot not in self._known and slot[0] < 5 and slot[1] in {h for _, h in self._usual}
        )

    def _slot(self, period: int) -> tuple[int, int]:
        if self._calendar.cadence not in (Cadence.HOUR, Cadence.DAY):
            return 0, 0
        start = self._calendar.start(period).astimezone(self._calendar.zone)
        return start.weekday(), start.hour if self._calendar.cadence is Cadence.HOUR else 0

    def _after(self, period: int, pause: int) -> int:
        """A pause that it has made twice is one that it may make again."""
        later = filter(self._is_usual, range(period + 1, period + 2 * LOOKED_AT[self._calendar.cadence]))
        return next(islice(later, pause, None), period + 1)


def _delay(calendar: Calendar, arrivals: Mapping[int, float | None]) -> timedelta:
    """Only a partition that was loaded by itself shows how long its sender takes. A backfill does not."""
    least, times = timedelta(hours=_LEAST_DELAY[calendar.cadence]), sorted((p, at) for p, at in arrivals.items() if at)
    lags = [
        at - calendar.start(period + 1).timestamp()
        for (_, before), (period, at) in pairwise(times)
        if at - before > (calendar.start(period + 1) - calendar.start(period)).total_seconds() / 2
    ]
    usual = timedelta(hours=median(lags) // 3600) if len(lags) >= _FEWEST_LAGS else timedelta(0)
    return least + max(usual, timedelta(0))
