"""How surprising is a signal's size, given its earlier ones? And how surprising must it be?

A surprise is minus the logarithm of the chance that a whole partition shows as much.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

BUDGET = 0.02  # of days, for all signals together. Their tails are taken to be heavy, so far fewer whole days are held.
_WARNS_SOONER = math.log(6)
FEWEST_PRECEDENTS = 4
_ODD_ONE_IN, _MOST_SPARED = 14, 4
_MOST_IN_TAIL = 20
RECORD_MARGIN = 1.25
MOST_CORROBORATION = 2.5


class Tail(NamedTuple):
    """The largest third of a signal's earlier sizes, taken to fall off exponentially at an unknown rate.

    The fewer there are, the less is known of the rate, and the further out a size must lie.
    """

    start: float
    members: int
    excess: float  # their sum beyond the start, and one unit for what has not been seen yet
    record: float
    precedents: int

    @classmethod
    def of(cls, sizes: Sequence[float]) -> "Tail":
        ranked = sorted(sizes, reverse=True)
        # An odd partition now and then must not blind the signal for months. Two such do set a record.
        spared = min(len(ranked) // _ODD_ONE_IN, _MOST_SPARED)
        record, ranked[:spared] = ranked[min(spared, 1)], [ranked[spared]] * spared
        members = min(max(len(ranked) // 3, 1), _MOST_IN_TAIL)
        start = max(ranked[members], 0)
        excess = 1 + sum(size - start for size in ranked[:members] if size > start)
        return cls(start, members, excess, record, len(ranked))

    def surprise(self, size: float) -> float:
        if size <= self.start:
            return 0
        surprise = math.log(self.precedents / self.members) + self.members * math.log1p(
            (size - self.start) / self.excess
        )
        return surprise if size > RECORD_MARGIN * self.record else min(surprise, math.log(self.precedents / 2))

    def size_at(self, surprise: float) -> float:
        beyond = math.expm1((surprise - math.log(self.precedents / self.members)) / self.members)
        return max(self.start + self.excess * beyond, RECORD_MARGIN * self.record)


def to_hold(share: float, chances: int) -> float:
    """Return the surprise that holds. A signal has a share of the budget, and splits it among its columns."""
    return math.log(chances / (share * BUDGET))


def to_warn(share: float, chances: int) -> float:
    return to_hold(share, chances) - _WARNS_SOONER


def corroboration(missing: float, rows: int, expected: float, usual_error: float) -> float:
    """Return how much likelier the count is if so many rows are missing than if none are, as a surprise.

    It is near zero in a feed whose count varies by more than that. In a steady feed it settles the matter.
    """
    shortfall, spread = expected - rows, 1.5 * usual_error + expected / 1000 + 0.1
    return min((abs(shortfall) - abs(shortfall - missing)) / spread, MOST_CORROBORATION)
