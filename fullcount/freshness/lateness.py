"""Broken promises, and how lateness passes down the graph."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import takewhile

from fullcount.freshness.clock import Promise
from fullcount.freshness.schedule import Debt, Schedule, data_inputs
from fullcount.ledger.coverage import absent_keys, newest_served, version_of
from fullcount.partitions.timeline import Timeline
from fullcount.partitions.windows import ALWAYS, NEVER, reach_of, window_of
from fullcount.periods import UNPARTITIONED, Cadence, Calendar
from fullcount.project.asset import Asset
from fullcount.project.deadlines import WhenLate
from fullcount.project.inputs import Input
from fullcount.records import Attempt
from fullcount.site import Site

_YEAR = 366


class Lateness:
    """Its debts may be due in the future, so that a file can say by itself when it has gone stale."""

    def __init__(self, site: Site, now: datetime | None = None, timeline: Timeline | None = None) -> None:
        self.schedule = Schedule(site, timeline or Timeline(site, now, reads_inboxes=False))
        self.now, self._ledger, self._assets = self.schedule.now, site.ledger, site.project.assets
        self.watched: set[str] = set()  # the assets that can be late
        for name, asset in self._assets.items() if self.schedule.promises else ():
            # To turn a candidate down is not to be late.
            is_decision = asset.kind.judges_candidates or asset.kind.promotes_candidates
            inherits = not is_decision and any(item.asset in self.watched for item in data_inputs(asset))
            self.watched.update([name] if inherits or name in self.schedule.promises else [])
        self.overdue, self._in_periods = cache(self._overdue), cache(self._debts_in_periods)
        self._in_version = cache(self._debts_in_version)

    def debts(self, name: str, periods: range = ALWAYS) -> list[Debt]:
        """Return, earliest first, the first debt with each action that has not reached the asset's readers."""
        if name not in self.watched:
            return []
        if self._assets[name].cadence:
            return self._in_periods(name, periods)
        return self._in_version(name, self._served(name), self.schedule.promises.get(name), True)

    def _overdue(self, name: str) -> list[Debt]:
        """Return what is late under the asset's own promise, and under no other."""
        schedule = self.schedule
        if not (promise := schedule.promises.get(name)):
            return []
        if not self._assets[name].cadence:
            return [debt for debt in self._in_version(name, self._served(name), promise, False) if debt.due <= self.now]
        lacking = filter(promise.covers, schedule.lacking(name, ALWAYS, schedule.settled(name)))
        debts = (schedule.under(promise, name, period) for period in lacking)
        return list(takewhile(lambda debt: debt.due <= self.now, debts))

    def _served(self, name: str) -> str | None:
        served = newest_served(self._ledger, name) if UNPARTITIONED in self.schedule.settled(name) else None
        return served[1] if served else None

    def _debts_in_periods(self, name: str, periods: range) -> list[Debt]:
        schedule, asset = self.schedule, self._assets[name]
        own, owed, passed = schedule.calendar(name), schedule.periods(name), []
        for item in (item for item in data_inputs(asset) if item.asset in self.watched):
            if item not in schedule.followed(name):
                passed += self.debts(item.asset, self.reach(item))
                continue
            upstream = schedule.calendar(item.asset)
            start = window_of(item, own, periods.start, upstream).start if periods.start > owed.start else 0
            stop = NEVER if periods.stop == NEVER else window_of(item, own, periods.stop - 1, upstream).stop
            passed += self.debts(item.asset, range(start, stop))
        lacking = (schedule.debt(name, period) for period in schedule.lacking(name, periods, schedule.settled(name)))
        first = next(filter(None, lacking), None)
        return _first_of_each([*_overridden(asset, passed), *([first] if first else [])])

    def _debts_in_version(self, name: str, artifact: str | None, promise: Promise | None, inherits: bool) -> list[Debt]:
        """Judge one version of an unpartitioned asset by what it was built from, whatever has arrived since."""
        asset, schedule = self._assets[name], self.schedule
        attempt, since = version_of(self._ledger, name, artifact) if artifact else (None, None)
        if not attempt and UNPARTITIONED in schedule.settled(name):
            return []
        own, passed = [], []
        if promise and promise.asset == name and (promise.terms.every or not self._rests_on_partitions(name)):
            own, promise = list(self._renewal(promise, since)), None
        for item in data_inputs(asset):
            if not self._assets[item.asset].cadence:
                pinned = _pinned(attempt, item)
                version = next(iter(pinned.values())) if pinned else self._served(item.asset)
                own += self._in_version(item.asset, version, promise, False) if promise else []
                if inherits and item.asset in self.watched:
                    passed += self._in_version(item.asset, version, schedule.promises.get(item.asset), True)
            elif promise or (inherits and item.asset in self.watched):
                periods, lacking = self._stretch(item, attempt)
                passed += self.debts(item.asset, periods) if inherits else []
                if promise:
                    owed = (p for p in lacking if not promise.excuses(schedule.calendar(item.asset), p))
                    own += [schedule.under(promise, item.asset, p) for p in [next(owed, None)] if p is not None]
                elif first := next(filter(None, (schedule.debt(item.asset, p) for p in lacking)), None):
                    passed.append(first)
        return _first_of_each([*_overridden(asset, passed), *own])

    def _rests_on_partitions(self, name: str) -> bool:
        return any(self._assets[other].cadence for other in self.schedule.site.project.with_upstream([name]))

    def _renewal(self, promise: Promise, since: float | None) -> Iterator[Debt]:
        """A table with no dates keeps its promise by changing after each period has closed."""
        calendar = Calendar(promise.terms.every or Cadence.DAY, self.schedule.site.project.zone)
        if since is None:
            latest = calendar.period_at(self.now - promise.terms.delay) - 1
            periods = range(latest, latest - _YEAR, -1)
        else:
            first = calendar.period_at(datetime.fromtimestamp(since, UTC))
            periods = range(first, first + _YEAR)
        if (period := next((p for p in periods if not promise.excuses(calendar, p)), None)) is not None:
            yield Debt(promise.deadline(calendar, period), promise.asset, UNPARTITIONED, promise.terms.when_late)

    def _stretch(self, item: Input, attempt: Attempt | None) -> tuple[range, Iterator[int]]:
        """Return the periods of an input that a version should cover by and by, and those that it does not."""
        calendar, reach, pinned = self.schedule.calendar(item.asset), self.reach(item), _pinned(attempt, item)
        if pinned and item.starts_late:
            reach = range(calendar.period_of(min(pinned)), reach.stop)
        if pinned:
            last = calendar.period_of(max(pinned))
            if item.ends_early:
                reach = range(reach.start, last + 1)
            elif item.moves_every and not item.last:  # nothing new is owed until the next step has ended
                steps = Calendar(item.moves_every, calendar.zone)
                step_end = steps.start(steps.period_at(calendar.start(last + 1)) + 1)
                reach = range(calendar.period_at(step_end) - 1, reach.stop)
        return reach, self.schedule.lacking(item.asset, reach, {*pinned, *absent_keys(self._ledger, item.asset)})

    def reach(self, item: Input) -> range:
        """Return the periods that an input can ever read."""
        return reach_of(item, self.schedule.calendar(item.asset)) if item.first or item.last else ALWAYS


def _pinned(attempt: Attempt | None, item: Input) -> dict[str, str]:
    """Return the artifact of each partition that the attempt read through one input."""
    inputs = (pinned for pinned in attempt.inputs if pinned.name == item.name) if attempt else ()
    return {pin.partition: pin.artifact for pinned in inputs if pinned.asset == item.asset for pin in pinned.pins}


def _overridden(consumer: Asset, debts: list[Debt]) -> list[Debt]:
    return [debt._replace(action=consumer.spec.when_late or debt.action) for debt in debts]


def _first_of_each(debts: Iterable[Debt]) -> list[Debt]:
    """On a tie the one listed first is kept, which is the one nearer the cause."""
    first: dict[WhenLate, Debt] = {}
    for debt in sorted(debts, key=lambda debt: debt.due):
        first.setdefault(debt.action, debt)
    return list(first.values())
