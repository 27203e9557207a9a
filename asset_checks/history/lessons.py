"""How a real change stops being held: a person accepts it, or it is small and lasts."""

import math
from collections import deque
from collections.abc import Collection
from typing import NamedTuple

from asset_checks.history.observation import Observation, Past
from asset_checks.history.screen import SIGNALS, Alarm
from fullcount.records import VALUES

SHORTFALLS = frozenset({"count", "lasting"})
_OF_VALUES = frozenset(signal.name for signal in SIGNALS if signal.check == VALUES)
_HOLDS_BEFORE_IT_SETTLES = 2
_LATEST = 14


class Lesson(NamedTuple):
    """What the signals made of a partition that is published."""

    overruled: Collection[str] = ()  # by an acceptance, or because the change has settled
    doubts: Collection[str] = ()
    expected_rows: float | None = None
    is_accepted: bool = False

    def teach(self, published: Observation) -> None:
        published.taught, published.doubted = frozenset(self.overruled), frozenset(self.doubts)
        if self.expected_rows and published.taught - _OF_VALUES:
            published.shift = min(published.size - math.log(self.expected_rows + 1), 0)


class Holds:
    """The partitions that signals have held since the last published one, and since the last of each weekday."""

    def __init__(self, small_change: float) -> None:
        self._small_change = small_change
        self._in_a_row: list[tuple[Observation, set[str]]] = []
        self._by_slot: dict[int, list[tuple[Observation, set[str]]]] = {}
        self.latest: deque[Observation] = deque(maxlen=_LATEST)  # whatever was published between them

    def add(self, held: Observation, signals: Collection[str]) -> None:
        self.latest.append(held)
        for holds in (self._in_a_row, self._by_slot.setdefault(held.slot, [])):
            holds.append((held, set(signals)))
            del holds[: -max(held.rhythm.spell, _HOLDS_BEFORE_IT_SETTLES)]

    def end_with(self, published: Observation) -> None:
        self._in_a_row = []
        self._by_slot.pop(published.slot, None)

    def short_run(self) -> Past:
        return [held for held, signals in self._in_a_row if signals & SHORTFALLS]

    def settle(self, now: Observation, alarms: list[Alarm]) -> bool:
        """Say whether all that would hold a partition is small, and has held those before it.

        Otherwise a shop that closes for good would stop the feed for good. A person has been told by then.
        """
        holding = [alarm for alarm in alarms if alarm.holds]
        names = {alarm.signal.name for alarm in holding}
        # A change on one weekday alone is far likelier to be a new timetable than a loss.
        by_slot = self._small_change * (1 if self._in_a_row[-2:-1] else 3)
        for holds, most in ((self._in_a_row, self._small_change), (self._by_slot.get(now.slot, []), by_slot)):
            last = holds[-_HOLDS_BEFORE_IT_SETTLES:]
            if len(last) == _HOLDS_BEFORE_IT_SETTLES and all(_is_same_trouble(names, signals) for _, signals in last):
                return all(_is_small(now, alarm, most) for alarm in holding)
        return False


def _is_small(now: Observation, alarm: Alarm, most: float) -> bool:
    """A loss whose place is known is likelier to be real, so it must be smaller still."""
    most = most if alarm.signal.name in SHORTFALLS else most / 2
    return 0 < alarm.finding.missing < most * (now.rows + alarm.finding.missing)


def _is_same_trouble(names: set[str], earlier: set[str]) -> bool:
    return bool(names & earlier or (names & SHORTFALLS and earlier & SHORTFALLS))
