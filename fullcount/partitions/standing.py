"""The window of an input that does not follow a partition. A model's windows depend on each other and on its labels."""

from collections.abc import Callable
from dataclasses import replace

from fullcount.partitions.timeline import Timeline
from fullcount.partitions.windows import standing_window
from fullcount.periods import Span
from fullcount.project.inputs import Input
from fullcount.project.stages import Companion, StageInput

Until = Callable[[str, Span], int]  # gives the period after an asset's newest


def standing_periods(timeline: Timeline, item: Input, until: Until = lambda _, span: span.periods.stop) -> range:
    """By default it is the window as it will be once all that is owed has come."""
    span = _span(timeline, item.asset)
    if isinstance(item, Companion):
        windows = [standing_periods(timeline, stage, until) for stage in item.stages]
        theirs, calendar = _span(timeline, item.stages[0].asset).calendar, span.calendar
        start, stop = (calendar.period_at(theirs.start(period)) for period in (windows[0].start, windows[-1].stop))
        return range(max(start, span.periods.start), stop + item.ahead) if all(windows) else range(0)
    stop = until(item.asset, span)
    if isinstance(item, StageInput) and (labels := item.labels):  # only rows whose labels have all had their time
        labelled = _span(timeline, labels.asset)
        stop = min(stop, until(labels.asset, labelled) - labels.within)
        span = replace(span, periods=range(max(span.periods.start, labelled.periods.start), span.periods.stop))
    return standing_window(item, span, stop)


def _span(timeline: Timeline, name: str) -> Span:
    span = timeline.span(name)
    assert span
    return span
