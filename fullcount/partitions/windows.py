"""Which periods of an input a partition reads. Pins, deadlines, `explain` and Dagster's mappings all ask here."""

from fullcount.periods import Cadence, Calendar, Span, interval_of
from fullcount.project.inputs import Input

NEVER = 10**9  # a period after all others
ALWAYS = range(NEVER)


def covered_by(own: Calendar, period: int, upstream: Calendar) -> range:
    """Return the upstream periods that share some time with one period."""
    if own.cadence is upstream.cadence and own.cadence is not Cadence.WEEK:
        return range(period, period + 1)
    return upstream.overlapping(own.interval(period))


def window_of(item: Input, own: Calendar, period: int, upstream: Calendar) -> range:
    """Return what a partition reads of an input that follows it: its own time, or the last so many to its end."""
    covered = covered_by(own, period, upstream)
    return range(covered.stop - item.size, covered.stop) if item.size else covered


def readers_of(item: Input, periods: range) -> range:
    """Return the upstream periods in whose time lies each partition that reads one of `periods`."""
    return range(periods.start, periods.stop + (item.size or 1) - 1)


def reach_of(item: Input, upstream: Calendar) -> range:
    """Return the periods that an input can ever read."""
    start = upstream.period_at(interval_of(item.first, upstream.zone).start) if item.first else 0
    return range(start, upstream.overlapping(interval_of(item.last, upstream.zone)).stop if item.last else NEVER)


def standing_window(item: Input, span: Span, published_until: int) -> range:
    """Return a window that is fixed, or that ends just before the period `published_until`."""
    calendar, reach = span.calendar, reach_of(item, span.calendar)
    stop = reach.stop if item.last else published_until
    if item.moves_every and not item.last:
        steps = Calendar(item.moves_every, calendar.zone)
        stop = calendar.period_at(steps.start(steps.period_at(calendar.start(stop))))
    if item.ends_before:
        limit = standing_window(item.ends_before, span, published_until).start
        stop = min(stop, limit) if item.last else limit
    if item.first:
        return range(reach.start, stop)
    first = stop - item.size if item.size else span.periods.start
    if first < span.periods.start:
        return range(span.periods.start, stop) if item.allow_gaps else range(first, first)
    return range(first, stop)
