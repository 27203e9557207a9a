"""Put a partition to every signal, and decide which of their findings hold it and which only warn."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from asset_checks.history import calibration
from asset_checks.history.band import Band, band_of
from asset_checks.history.calibration import FEWEST_PRECEDENTS, RECORD_MARGIN, Tail
from asset_checks.history.forecast import forecast_of
from asset_checks.history.observation import Observation, Past
from asset_checks.history.signals import cuts, groups, numbers, rosters, stretches, values
from asset_checks.history.signals.count import Count
from asset_checks.history.signals.lasting import Lasting
from asset_checks.history.signals.signal import Basis, Finding, Signal
from fullcount.project.history import HistoryChecks
from fullcount.records import VALUES

COUNT = Count()
# In the order in which their findings are told.
SIGNALS = (
    *(COUNT, Lasting(), cuts.Limit()),
    *(stretches.End(), stretches.Start(), stretches.Hole(), numbers.Skipped(), numbers.Seam()),
    *(rosters.Absent(), groups.Thinned(), cuts.LastRow()),
    *(values.Swapped(), values.Emptied(), values.Zeroed(), values.Stuck(), values.Unit(), values.Sign()),
)
_SAID_BETTER_BY = {
    "lasting": {"count"},
    "hole": {"numbers"},
    "start": {"seam"},
    "last_row": {"end", "roster", "thinned"},
}


class Alarm(NamedTuple):
    signal: Signal
    subject: str
    finding: Finding
    surprise: float
    holds: bool


class Screen:
    """Takes an asset's published partitions in order. A verdict depends on the last `Rhythm.depth` of them alone."""

    def __init__(self, settings: HistoryChecks) -> None:
        self._settings = settings
        self._signals = [signal for signal in SIGNALS if signal.is_wanted(settings)]
        self._seen: list[Observation] = []

    def add(self, published: Observation) -> None:
        published.tidy()
        self._seen.append(published)
        del self._seen[: -published.rhythm.depth]

    def band(self, now: Observation) -> Band | None:
        return now.once(self._band, self.past())

    def _band(self, now: Observation, past: Past) -> Band | None:
        forecast, drop = now.once(forecast_of, past), math.inf
        if forecast and len(sizes := self._precedents(COUNT, "")) >= FEWEST_PRECEDENTS:
            most = COUNT.odd_size(forecast, past)
            size = Tail.of([min(size, most) for size in sizes]).size_at(
                calibration.to_hold(COUNT.share, now.rhythm.a_day)
            )
            drop = COUNT.drop_at(max(size, COUNT.floor), forecast, past)
        return band_of(now, past, drop, self._settings.tolerance)

    def alarms(self, now: Observation, is_holiday: bool) -> list[Alarm]:
        """Return the strongest alarm of each signal that has one."""
        past, alarms = self.past(), []
        for signal in self._signals if past else ():
            if is_holiday and not signal.on_holidays:
                continue
            found = list(self._by_band(now, past) if signal is COUNT else self._alarms_of(signal, now, past))
            alarms += [max(found, key=lambda alarm: (alarm.holds, alarm.surprise))] if found else []
        return alarms

    def _by_band(self, now: Observation, past: Past) -> Iterator[Alarm]:
        """The count goes by the band that people are shown."""
        now.sizes[COUNT.name, ""] = COUNT.size(now, past, "")  # later it would take a second forecast
        if (band := self.band(now)) and now.rows < band.doubtful:
            yield Alarm(COUNT, "", COUNT.finding(now, past, ""), 0, holds=now.rows < band.least)

    def _alarms_of(self, signal: Signal, now: Observation, past: Past) -> Iterator[Alarm]:
        for subject in signal.suspects(now, past):
            size = now.sizes[signal.name, subject] = signal.size(now, past, subject)
            if size is None or size <= signal.floor:
                continue
            if signal.basis is Basis.REASONED:
                surprise = size
            elif signal.basis is Basis.COINCIDENCE:
                surprise = size + self._surprise(COUNT, "", COUNT.size(now, past, "") or 0)
            else:
                surprise = self._surprise(signal, subject, size)
            chances = len(signal.subjects(now)) * now.rhythm.a_day
            needed = calibration.to_warn(signal.share, chances)
            if surprise + calibration.MOST_CORROBORATION < needed or not (
                finding := signal.finding(now, past, subject)
            ):
                continue
            if signal.basis is Basis.PLACE and (forecast := now.once(forecast_of, past)):
                surprise += calibration.corroboration(finding.missing, now.rows, forecast.rows, forecast.spread)
            is_tolerated = 0 < finding.missing < self._settings.tolerance * (now.rows + finding.missing)
            if surprise >= needed and not is_tolerated:
                holds = finding.may_hold and surprise >= calibration.to_hold(signal.share, chances)
                yield Alarm(signal, subject, finding, surprise, holds)

    def _surprise(self, signal: Signal, subject: str, size: float) -> float:
        sizes = self._precedents(signal, subject, unless_above=math.inf if signal is COUNT else size)
        if len(sizes) < FEWEST_PRECEDENTS:
            return 0
        if signal.learns_size and size <= RECORD_MARGIN * max(self._accepted(signal, subject), default=0):
            return 0
        return Tail.of(sizes).surprise(size)

    def _precedents(self, signal: Signal, subject: str, unless_above: float = math.inf) -> list[float]:
        """Return a signal's sizes on earlier partitions, or none once it is clear that a size is common."""
        seen, key, sizes, doubted, larger = self._seen, (signal.name, subject), [], [], 0
        for at in self._calibrating():
            earlier = seen[at]
            size = earlier.sizes[key] if key in earlier.sizes else self._size_at(at, signal, subject)
            if size is None or earlier.taught:
                continue
            if signal.name in earlier.doubted:
                doubted.append(size)
                continue
            sizes.append(size)
            if (larger := larger + (size >= unless_above)) > 2:
                return []
        # What was warned of may have been a loss. It makes the tail heavier, but only step by step.
        return sizes + [min(size, RECORD_MARGIN * max(sizes, default=0)) for size in doubted]

    def _accepted(self, signal: Signal, subject: str) -> list[float]:
        taught = (at for at in self._calibrating() if signal.name in self._seen[at].taught)
        return [self._size_at(at, signal, subject) or 0 for at in taught]

    def _calibrating(self) -> range:
        """Return the places of the partitions that calibrate a signal, newest first."""
        rhythm, count = self._seen[-1].rhythm, len(self._seen)
        return range(count - 1, max(count - rhythm.precedents, 1) - 1, -1)

    def _size_at(self, at: int, signal: Signal, subject: str) -> float | None:
        earlier, key = self._seen[at], (signal.name, subject)
        if key not in earlier.sizes:
            past = self._seen[max(at - earlier.rhythm.reach, 0) : at]
            earlier.sizes[key] = signal.size(earlier, past, subject) if subject in signal.subjects(earlier) else None
            earlier.tidy()
        return earlier.sizes[key]

    def past(self) -> Past:
        return self._seen[-self._seen[-1].rhythm.reach :] if self._seen else []


def distinct(alarms: list[Alarm]) -> list[Alarm]:
    """Leave out those that another says better."""
    names, columns = {alarm.signal.name for alarm in alarms}, set[str]()
    kept = []
    for alarm in alarms:
        name, is_of_values = alarm.signal.name, alarm.signal.check == VALUES
        if names & _SAID_BETTER_BY.get(name, set()) or (is_of_values and alarm.subject in columns):
            continue
        if not (is_of_values and "swapped" in names - {name}):
            kept.append(alarm)
            columns |= {alarm.subject} if is_of_values else set()
    return kept
