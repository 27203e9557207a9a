"""When a period is due, and which periods are not owed at all."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta

from fullcount.periods import Cadence, Calendar, Interval
from fullcount.project.deadlines import HOLIDAYS, WEEKDAYS, WEEKENDS, FreshBy
from fullcount.project.holiday_list import HolidayList

_LONGEST_BREAK = 31  # days by which days off can move a deadline


class Promise:
    """One asset's `fresh_by`, which can be laid over any calendar."""

    def __init__(self, asset: str, terms: FreshBy, holidays: Iterable[str] = ()) -> None:
        self.asset, self.terms = asset, terms
        self._holidays = tuple(holidays) if HOLIDAYS in terms.days_off else ()
        self._days_off = {*terms.days_off, *(WEEKDAYS[5:] if WEEKENDS in terms.days_off else ())}

    def deadline(self, calendar: Calendar, period: int) -> datetime:
        """Days, weeks and months go by the wall clock, so `7h` is 07:00 on the day that clocks change too."""
        closed = calendar.start(period + 1)
        if calendar.cadence is Cadence.HOUR:
            return closed + self.terms.delay
        wall = datetime.combine(closed.astimezone(calendar.zone).date(), time(), calendar.zone) + self.terms.delay
        if calendar.cadence is not Cadence.DAY:
            later = (wall + timedelta(days) for days in range(_LONGEST_BREAK))
            wall = next((moment for moment in later if not self._is_day_off(calendar, moment.date())), wall)
        # A time that clocks skip or repeat has two readings. The later one raises no false alarm.
        return max(wall.replace(fold=fold).astimezone(UTC) for fold in (0, 1))

    def covers(self, period: int) -> bool:
        """Say whether one of its own asset's periods is promised at all."""
        return True

    def excuses(self, calendar: Calendar, period: int) -> bool:
        if not self._days_off or calendar.cadence not in (Cadence.HOUR, Cadence.DAY):
            return False
        return self._is_day_off(calendar, calendar.start(period).astimezone(calendar.zone).date())

    def _is_day_off(self, calendar: Calendar, day: date) -> bool:
        if WEEKDAYS[day.weekday()] in self._days_off or day.isoformat() in self._days_off:
            return True
        noon, holidays = datetime.combine(day, time(12), calendar.zone), HolidayList(self._holidays, calendar.zone)
        return holidays.has_listed(Interval(noon, noon + timedelta(seconds=1))) or holidays.has_public(day)
