"""What each asset owes, and by when. It goes by the ledger, so a file that no run has loaded counts for nothing."""

from collections.abc import Callable, Iterator, Set
from datetime import datetime
from functools import cache
from typing import NamedTuple

from fullcount.freshness.clock import Promise
from fullcount.freshness.habit import LOOKED_AT, Habit
from fullcount.ledger.coverage import has_heads, newest_arrivals, settled_keys
from fullcount.partitions.timeline import Timeline
from fullcount.partitions.windows import covered_by
from fullcount.periods import Cadence, Calendar
from fullcount.project.asset import Asset
from fullcount.project.deadlines import WhenLate
from fullcount.project.graph import Project
from fullcount.project.inputs import Input
from fullcount.site import Site

_FURTHEST = 800  # periods that are searched for one that is not a day off


class Debt(NamedTuple):
    """A partition that is awaited. It is late from `due` on."""

    due: datetime
    asset: str
    partition: str
    action: WhenLate


def promised(project: Project) -> list[str]:
    by_default = {name for name, feed in project.settings.feeds.items() if feed.has_default_deadline}
    return [name for name, asset in project.assets.items() if asset.spec.fresh_by or name in by_default]


def data_inputs(asset: Asset) -> list[Input]:
    """Lateness does not pass through a champion, which is meant to stay until a better model is found."""
    return [item for item in asset.other_inputs if not item.champion]


@cache
def _namer(calendar: Calendar) -> Callable[[int], str]:
    """Assets share calendars, and spelling a key takes longer than all else that is done with it."""
    return cache(calendar.key)


class Schedule:
    """One reading of the ledger, at the timeline's moment."""

    def __init__(self, site: Site, timeline: Timeline) -> None:
        self.site, self.timeline, self.now = site, timeline, timeline.now
        self._assets = site.project.assets
        self.promises = {name: promise for name in promised(site.project) if (promise := self._promise(name))}
        self.periods, self.settled = cache(self._periods), cache(self._settled)
        # By asset: the promises whose days off it keeps, and the nearest ones whose deadlines it inherits.
        self._excusing: dict[str, set[Promise]] = {name: set() for name in self._assets}
        self._binding: dict[str, set[tuple[Promise, WhenLate]]] = {name: set() for name in self._assets}
        for name in self._assets if self.promises else ():
            self._inherit(name)

    def _promise(self, name: str) -> Promise | None:
        """A feed has a habit once something of it is published."""
        asset, feed = self._assets[name], self.site.project.settings.feeds.get(name)
        if asset.spec.fresh_by:
            return Promise(name, asset.spec.fresh_by, feed.holidays if feed else ())
        assert feed and feed.every
        found = newest_arrivals(self.site.ledger, name, LOOKED_AT[feed.every])
        if not (found and (span := self.timeline.span(name))):
            return None
        # An edit of `every`, `start` or `end` leaves keys on record that are the feed's no more.
        periods = {key: span.calendar.period_of(key) for key in found if key}
        arrivals = {p: found[key] for key, p in periods.items() if p in span.periods and span.calendar.key(p) == key}
        return Habit(name, span.calendar, arrivals, feed.holidays) if any(arrivals.values()) else None

    def calendar(self, name: str) -> Calendar:
        span = self.timeline.span(name)
        assert span
        return span.calendar

    def followed(self, name: str) -> list[Input]:
        """Return the inputs of which each partition of the asset reads its own stretch."""
        asset = self._assets[name]
        return [
            i for i in asset.other_inputs if asset.cadence and i.follows_partition and self._assets[i.asset].cadence
        ]

    def lacking(self, name: str, periods: range, present: Set[str]) -> Iterator[int]:
        """Yield, in order, those of the periods that are owed and are not among the keys present."""
        owed, key = self.periods(name), _namer(self.calendar(name))
        for period in range(max(periods.start, owed.start), min(periods.stop, owed.stop)):
            if key(period) not in present and not self.is_off(name, period):
                yield period

    def under(self, promise: Promise, name: str, period: int) -> Debt:
        calendar = self.calendar(name)
        return Debt(promise.deadline(calendar, period), name, _namer(calendar)(period), promise.terms.when_late)

    def is_off(self, name: str, period: int) -> bool:
        return any(promise.excuses(self.calendar(name), period) for promise in self._excusing[name])

    def debt(self, name: str, period: int) -> Debt | None:
        """Return the terms of one partition: those promised, or else those of the last input that it needs."""
        own, deadlines, actions = self.calendar(name), [], []
        for promise, action in self._binding[name]:
            calendar = self.calendar(promise.asset)
            within = filter(promise.covers, reversed(covered_by(own, period, calendar)))
            owed = (p for p in within if not self.is_off(promise.asset, p))
            if (last := next(owed, None)) is not None:
                deadlines.append(promise.deadline(calendar, last))
                actions.append(action)
        if not deadlines:
            return None
        due = max(own.start(period + 1), *deadlines)
        return Debt(due, name, _namer(own)(period), max(actions, key=list(WhenLate).index))

    def _periods(self, name: str) -> range:
        """Return the periods that the asset owes, from its first until well into the future."""
        span = self.timeline.span(name)
        assert span
        start, stop = span.periods.start, span.periods.stop
        if (promise := self.promises.get(name)) and self._has_no_beginning(name):
            # Nothing says when it should have begun, so it owes the last period that was due.
            last = span.calendar.period_at(self.now - promise.terms.delay)
            earlier = range(min(last, stop - 1), min(last, stop) - _FURTHEST, -1)
            due = (p for p in earlier if promise.deadline(span.calendar, p) <= self.now and not self.is_off(name, p))
            start = next(due, start)
        return range(start, stop if span.closed else max(start, stop) + _FURTHEST)

    def _has_no_beginning(self, name: str) -> bool:
        project, ledger = self.site.project, self.site.ledger
        if has_heads(ledger, name):
            return False
        feeds = {other: project.settings.feeds.get(other) for other in project.with_upstream([name])}
        return any(feed and feed.every and not (feed.start or has_heads(ledger, n)) for n, feed in feeds.items())

    def _settled(self, name: str) -> set[str]:
        promise, asset = self.promises.get(name), self._assets[name]
        keys = settled_keys(
            self.site.ledger, name, bool(promise and asset.kind.is_table and not promise.terms.allow_empty)
        )
        # A window that allows gaps is built without its newest input, which makes it a green run on old data.
        for item in (item for item in self.followed(name) if promise and item.allow_gaps):
            own, upstream = self.calendar(name), self.calendar(item.asset)
            for period in self.lacking(item.asset, self.periods(item.asset), self.settled(item.asset)):
                if upstream.start(period) > self.now:
                    break
                keys.discard(_namer(own)(own.period_at(upstream.start(period))))
        return keys

    def _inherit(self, name: str) -> None:
        for item in self.followed(name):
            # A partition cannot be built on a day that its input has off.
            if not (item.allow_gaps or item.offset) and self._assets[item.asset].cadence in (Cadence.HOUR, Cadence.DAY):
                self._excusing[name] |= self._excusing[item.asset]
            override = self._assets[name].spec.when_late
            self._binding[name] |= {(promise, override or action) for promise, action in self._binding[item.asset]}
        if promise := self.promises.get(name):
            self._binding[name] = {(promise, promise.terms.when_late)}
            self._excusing[name] |= {promise} if promise.terms.days_off else set()
