"""Where a period falls in its week, and how much history bears on it at each cadence."""

from typing import NamedTuple

from fullcount.periods import Cadence, Calendar


class Rhythm(NamedTuple):
    """All lengths are in partitions."""

    week: int  # after which the pattern repeats
    cycles: tuple[int, ...]  # the patterns that a forecast may go by
    recent: int  # that show the present level
    forecast_reach: int  # that one forecast draws on
    trials: int  # on which the ways to forecast are compared
    precedents: int  # on which a signal is calibrated
    spell: int  # over which the level is averaged, to see whether it lasts

    @property
    def a_day(self) -> int:
        """The partitions of one day, and at least one."""
        return max(self.week // 7, 1)

    @property
    def reach(self) -> int:
        """The partitions that one signal may look back on."""
        return self.forecast_reach + self.trials

    @property
    def depth(self) -> int:
        """The partitions that can bear on a verdict."""
        return self.reach + self.precedents


RHYTHMS = {
    Cadence.HOUR: Rhythm(168, (24, 168), 6, 4 * 168 + 6, 168, 336, 168),
    Cadence.DAY: Rhythm(7, (7,), 7, 63, 28, 84, 7),
    Cadence.WEEK: Rhythm(1, (52,), 4, 56, 13, 52, 4),
    Cadence.MONTH: Rhythm(1, (12,), 3, 39, 12, 36, 3),
}


def position_of(calendar: Calendar, period: int) -> int:
    """Return a period's number by the wall clock, so that a week apart is the same hour across a clock change."""
    if calendar.cadence is not Cadence.HOUR:
        return period
    local = calendar.start(period).astimezone(calendar.zone)
    return local.toordinal() * 24 + local.hour


def is_weekend(cadence: Cadence, position: int) -> bool:
    week = RHYTHMS[cadence].week
    return week > 1 and (position // (week // 7) - 1) % 7 >= 5
