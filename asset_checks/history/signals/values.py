"""Gross changes in a column's values. They make up the `values` check."""

import math
from abc import abstractmethod
from collections.abc import Collection
from itertools import combinations
from typing import ClassVar

from asset_checks.history.observation import Observation, Past, alike, recent, taught
from asset_checks.history.signals.signal import Finding, Signal
from asset_checks.history.sketch import LOG_STEPS, PER_MILLE, Kind, Look
from fullcount.project.history import HistoryChecks
from fullcount.records import VALUES

_NUMBERS = (Kind.NUMBER, Kind.CALENDAR, Kind.COUNTER)
_GROSS = 0.7  # of the usual share
_FAR = 20  # between a column of text and one of numbers
_HANDFUL = 8
_NOW_AND_THEN = 20  # one partition in so many
_MOST_CHANGED = 16  # columns among which a swap is looked for


class _Change(Signal):
    """A column must differ from the last partition, from most recent ones, and from its own weekday."""

    check, share, floor, on_holidays = VALUES, 0.04, 2, True

    def is_wanted(self, settings: HistoryChecks) -> bool:
        return settings.values

    def subjects(self, now: Observation) -> Collection[str]:
        return now.sketch.looks

    def suspects(self, now: Observation, past: Past) -> Collection[str]:
        return now.once(_unlike_the_last, past)

    @abstractmethod
    def change(self, now: Look, then: Look, rows: int) -> float: ...

    @abstractmethod
    def words(self, column: str, now: Look, then: Look) -> str: ...

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        look, last = now.sketch.looks[subject], past[-1].sketch.looks.get(subject) if past else None
        if last is None:
            return None
        if (size := self.change(look, last, now.rows)) <= self.floor:
            return size**2 / self.floor  # everyday wobbles say little of how often a gross change comes
        usual = sorted(self.change(look, then, now.rows) for then in _looks(now.once(recent, past), subject))
        same = [
            self.change(look, then, now.rows)
            for then in _looks(
                [*(one for one in now.once(alike, past) if self.name not in one.doubted), *now.once(taught, past)],
                subject,
            )
        ]
        if not now.once(alike, past):
            return None
        size = min([size, usual[len(usual) // 2], *same])
        if size > self.floor:  # nor is it a change if it has been seen now and then
            since = max((at for at, other in enumerate(past) if self.name in other.taught), default=0)
            sure = _looks([other for other in past[since:] if self.name not in other.doubted], subject)
            changes = sorted(self.change(look, then, now.rows) for then in sure)
            size = min([size, *changes[max(len(changes) // _NOW_AND_THEN, 1) :][:1]])
        return size

    def finding(self, now: Observation, past: Past, subject: str) -> Finding | None:
        """It is set against the last partition or the last of its weekday, whichever is more like it."""
        look, earlier = now.sketch.looks[subject], _looks([past[-1], *now.once(alike, past)[-1:]], subject)
        changed = {then: size for then in earlier if (size := self.change(look, then, now.rows)) > self.floor}
        return Finding(self.words(subject, look, min(changed, key=changed.__getitem__)))


class _Fewer(_Change):
    """Far fewer rows than usual have some property."""

    unit: ClassVar[float]

    @abstractmethod
    def shares(self, now: Look, then: Look) -> tuple[float, float]:
        """Return the share that has it now, and the share that would if nothing had changed."""

    def change(self, now: Look, then: Look, rows: int) -> float:
        share, usual = self.shares(now, then)
        if share >= usual:
            return 0
        # Chance spares a share the more, the fewer rows it has and the further it is from all.
        expected, found = usual * rows / PER_MILLE, share * rows / PER_MILLE
        chance = math.sqrt(max(1 - usual / PER_MILLE, 0) / expected)
        size = math.log((expected + 1) / max(found + 1, expected / 50)) / math.hypot(self.unit, 1.5 * chance)
        return size if share < _GROSS * usual else min(size, self.floor)


class Emptied(_Fewer):
    name, unit = "emptied", 0.12

    def is_wanted(self, settings: HistoryChecks) -> bool:
        return settings.values and settings.emptied_columns

    def shares(self, now: Look, then: Look) -> tuple[float, float]:
        return now.filled, then.filled

    def words(self, column: str, now: Look, then: Look) -> str:
        return _on_rows(column, "is empty", PER_MILLE - now.filled, PER_MILLE - then.filled)


class Zeroed(_Fewer):
    name, unit = "zeroed", 0.25

    def shares(self, now: Look, then: Look) -> tuple[float, float]:
        if now.kind not in _NUMBERS or (then.kind == Kind.CALENDAR and not then.varied):
            return 0, 0
        return now.nonzero, then.nonzero * now.filled / max(then.filled, 1)

    def words(self, column: str, now: Look, then: Look) -> str:
        return _on_rows(column, "is zero", now.filled - now.nonzero, then.filled - then.nonzero)


class Stuck(_Fewer):
    name, unit = "stuck", 0.6

    def shares(self, now: Look, then: Look) -> tuple[float, float]:
        # Two dates or weeks in one partition depend on where the calendar falls.
        if (then.distinct <= 2 and then.kind in (Kind.CALENDAR, Kind.OTHER)) or 4 * then.varied < then.filled:
            return 0, 0
        return now.varied, then.varied * now.filled / max(then.filled, 1)

    def words(self, column: str, now: Look, then: Look) -> str:
        return _on_rows(column, "has one and the same value", now.filled - now.varied, then.filled - then.varied)


class Unit(_Change):
    name = "unit"

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        """A handful of rows may be of any size, unless they are the same few each time, like a day's totals."""
        if now.rows < _HANDFUL and any(other.rows != now.rows for other in now.once(recent, past)):
            return None
        return super().size(now, past, subject)

    def change(self, now: Look, then: Look, rows: int) -> float:
        if now.kind not in _NUMBERS or then.kind not in _NUMBERS or Kind.COUNTER in (now.kind, then.kind):
            return 0
        if now.kind == then.kind == Kind.CALENDAR or not (now.nonzero and then.nonzero):
            return 0
        if abs(now.negative - then.negative) > PER_MILLE / 10:  # it is passing through zero
            return 0
        # A new unit moves the largest value too, where a foggy day or a sale moves only the typical one.
        typical, largest = now.typical - then.typical, now.largest - then.largest
        factor = min(abs(typical), 2 * abs(largest)) / LOG_STEPS if typical * largest > 0 else 0
        spread = 0.5 + max(then.largest - then.typical, now.largest - now.typical) / LOG_STEPS / 2
        return 2 * factor / math.hypot(0.4, spread / math.sqrt(min(now.nonzero, then.nonzero) * rows / PER_MILLE))

    def words(self, column: str, now: Look, then: Look) -> str:
        new, old = (math.exp(look.typical / LOG_STEPS) for look in (now, then))
        factor = f"{_figure(new / old)} times as large as" if new > old else f"{_figure(old / new)} times smaller than"
        return (
            f"The values of {column} are about {factor} before: typically {_figure(new)}, against {_figure(old)}. "
            "Has their unit changed?"
        )


class Sign(_Change):
    name, share = "sign", 0.02

    def change(self, now: Look, then: Look, rows: int) -> float:
        if min(now.nonzero, then.nonzero) * rows < 10 * PER_MILLE or now.negative == then.negative:
            return 0
        # A temperature passes through zero on its way, so it does not keep its size.
        flipped = abs(now.negative / now.nonzero - then.negative / then.nonzero)
        return flipped / 0.3 if abs(now.typical - then.typical) < LOG_STEPS / 2 else 0

    def words(self, column: str, now: Look, then: Look) -> str:
        return _on_rows(column, "is negative", now.negative, then.negative)


class Swapped(Signal):
    name, check, share, floor, on_holidays = "swapped", VALUES, 0.02, 1, True

    def is_wanted(self, settings: HistoryChecks) -> bool:
        return settings.values

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        return _likeliest_swap(now, past)[0] if past and past[-1].sketch.looks else None

    def finding(self, now: Observation, past: Past, subject: str) -> Finding | None:
        _, one, other = _likeliest_swap(now, past)
        return Finding(
            f"The columns {one} and {other} seem to be swapped: each has the values that the other used to have."
        )


def _unlike_the_last(now: Observation, past: Past) -> list[str]:
    before, unlike = past[-1].sketch.looks, []
    for name, (_, filled, varied, nonzero, distinct, typical, _, negative) in now.sketch.looks.items():
        if (then := before.get(name)) and not (
            abs(typical - then.typical) < LOG_STEPS / 5
            and filled >= _GROSS * then.filled
            and varied * then.filled >= _GROSS * then.varied * filled
            and nonzero * then.filled >= _GROSS * then.nonzero * filled
            and abs(negative - then.negative) <= nonzero / 4
            and _GROSS * then.distinct <= distinct <= then.distinct / _GROSS
        ):
            unlike.append(name)
    return unlike


def _likeliest_swap(now: Observation, past: Past) -> tuple[float, str, str]:
    """Return the pair that looks most swapped against the last partition, by how it does against each recent one."""
    looks, before = now.sketch.looks, past[-1].sketch.looks
    unlike = (name for name in now.once(_unlike_the_last, past) if max(looks[name].distinct, before[name].distinct) > 2)
    moved = {name: far for name in unlike if (far := _distance(looks[name], before[name])) > 1}
    changed = sorted(moved, key=lambda name: -moved[name])[:_MOST_CHANGED]
    pairs = [
        (a, b)
        for a, b in combinations(changed, 2)
        if abs(looks[a].typical - before[b].typical) * 8 < moved[a] * LOG_STEPS
    ]
    if not pairs:
        return 0, "", ""
    one, other = sorted(max(pairs, key=lambda pair: _swap_size(looks, before, *pair)))
    earlier = [each.sketch.looks for each in (*now.once(recent, past), *now.once(alike, past), *now.once(taught, past))]
    return min(_swap_size(looks, then, one, other) for then in earlier if one in then and other in then), one, other


def _swap_size(now: dict[str, Look], then: dict[str, Look], one: str, other: str) -> float:
    straight = min(_distance(now[one], then[one]), _distance(now[other], then[other]))
    crossed = max(_distance(now[one], then[other]), _distance(now[other], then[one]))
    return max(straight - 2 * crossed, 0)


def _distance(one: Look, other: Look) -> float:
    if (one.kind == Kind.TEXT) != (other.kind == Kind.TEXT):
        return _FAR
    apart = abs(one.typical - other.typical) / LOG_STEPS + abs(math.log((one.distinct + 1) / (other.distinct + 1))) / 2
    apart += (
        abs(one.filled - other.filled) + abs(one.negative - other.negative) + abs(one.nonzero - other.nonzero)
    ) / PER_MILLE
    return 4 * apart


def _looks(others: Past, column: str) -> list[Look]:
    return [look for other in others if (look := other.sketch.looks.get(column))]


def _on_rows(column: str, what: str, now: int, then: int) -> str:
    return f"The column {column} {what} on {now / PER_MILLE:.0%} of rows, against {then / PER_MILLE:.0%} before."


def _figure(number: float) -> str:
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.0f}" if 10 <= rounded < 1e15 else f"{rounded:g}"
