"""Which periods of an input a partition reads. Pins, deadlines, `explain` and Dagster's mappings all ask here."""

from datetime import timedelta

from fullcount.periods import Cadence, Calendar, Span, interval_of
from fullcount.project.inputs import BoundaryWeek, Input

NEVER = 10**9  # a period after all others
ALWAYS = range(NEVER)
_DECIDING_DAY = {  # at noon, which no change of the clocks moves into another day
    BoundaryWeek.FIRST_DAY: timedelta(days=0.5),
    BoundaryWeek.MOST_DAYS: timedelta(days=3.5),
    BoundaryWeek.LAST_DAY: timedelta(days=6.5),
}


def covered_by(own: Calendar, period: int, upstream: Calendar) -> range:
    """Return the upstream periods that share some time with one period."""
    if own.cadence is upstream.cadence and own.cadence is not Cadence.WEEK:
        return range(period, period + 1)
    return upstream.overlapping(own.interval(period))


def window_of(item: Input, own: Calendar, period: int, upstream: Calendar) -> range:
    """Return what a partition reads of an input that follows it. A growing window starts at 0 unless it has `from`."""
    covered = covered_by(own, period, upstream)
    if upstream.cadence is Cadence.WEEK and own.cadence in (Cadence.WEEK, Cadence.MONTH) and own != upstream:
        # A week goes with the period that has one day of it. By default that is its last, so no future is read.
        interval, day = own.interval(period), _DECIDING_DAY[item.boundary_week or BoundaryWeek.LAST_DAY]
        weeks = [week for week in covered if interval.start <= upstream.start(week) + day < interval.end]
        covered = range(weeks[0], weeks[-1] + 1)
    stop = covered.stop + item.offset
    if item.grows:
        return range(reach_of(item, upstream).start, stop)
    return range(stop - (item.size or len(covered)), stop)


def readers_of(item: Input, periods: range) -> range:
    """Return the upstream periods in whose time lies each partition that reads one of `periods`."""
    return range(periods.start, NEVER if item.grows else periods.stop + (item.size or 1) - 1 - item.offset)


def reach_of(item: Input, upstream: Calendar) -> range:
    """Return the periods that an input can ever read."""
    start = upstream.period_at(interval_of(item.first, upstream.zone).start) if item.first else 0
    return range(start, upstream.overlapping(interval_of(item.last, upstream.zone)).stop if item.last else NEVER)


def standing_window(item: Input, span: Span, published_until: int) -> range:
    """Return a window that is fixed, or that ends just before the period `published_until`."""
    calendar, reach = span.calendar, reach_of(item, span.calendar)
    stop = reach.stop if item.last else published_until + item.offset
    if item.moves_every and not item.last:
        steps = Calendar(item.moves_every, calendar.zone)
        stop = calendar.period_at(steps.start(steps.period_at(calendar.start(stop))))
    if item.ends_before:
        later, gap = item.ends_before
        limit = standing_window(later, span, published_until).start - gap
        stop = min(stop, limit) if item.last else limit
    if item.first:
        return range(reach.start, stop)
    first = stop - item.size if item.size else span.periods.start
    if first < span.periods.start:
        return range(span.periods.start, stop) if item.allow_gaps else range(first, first)
    return range(first, stop)
