"""Where the rows lie along one ruler, and the axis or the series that sums it up."""

import numpy as np

from asset_checks.history.sketch import Axis, Scale, Series
from asset_checks.history.sketching.tallies import Numbers, Tally, merged, tally_of

_MOST_VALUES = 1 << 19  # beyond this, neighbouring values are counted together
_GAPS = 4
_EVEN_STEPS = 16
_NEAR_THE_END = np.array([0.002, 0.008, 0.02, 0.04])
_SHARES = np.concatenate([np.linspace(0, 1, _EVEN_STEPS + 1), _NEAR_THE_END, 1 - _NEAR_THE_END])
_SHARES_OF_TEXT = np.concatenate([np.linspace(0, 1, 3 * _EVEN_STEPS + 1), _NEAR_THE_END[:2], 1 - _NEAR_THE_END[:2]])


class Marks:
    def __init__(self) -> None:
        self._tallies: list[Tally] = []
        self._ends: list[int] = []
        self._blur = 0  # low bits that are dropped from each value

    def add(self, numbers: Numbers) -> None:
        if not len(numbers):
            return
        tally = tally_of(numbers)
        ends = [*self._ends, int(tally.values[0]), int(tally.values[-1])]
        self._ends = [min(ends), max(ends)]
        self._tallies.append(self._blurred(tally) if self._blur else tally)
        if sum(len(tally.rows) for tally in self._tallies) > 2 * _MOST_VALUES:
            self._tally()

    def axis(self, scale: Scale) -> Axis | None:
        if not self._tallies:
            return None
        values, rows = self._tally()
        through = rows.cumsum()
        shares = _SHARES_OF_TEXT if scale is Scale.TEXT else _SHARES
        # Letters are spread too unevenly for the width of a gap to mean anything.
        gaps = [] if scale is Scale.TEXT else _likeliest_gaps(values, through)
        if len(values) <= len(shares):
            kept = list(range(len(values)))
        else:
            kept = sorted({*through.searchsorted(shares * through[-1]).tolist(), *gaps, *(gap + 1 for gap in gaps)})
        places = np.array(kept)
        on = rows[places]
        after = list(range(len(kept) - 1)) if scale is Scale.TEXT else [kept.index(gap) for gap in gaps]
        return Axis(scale, values[places].tolist(), (through[places] - on).tolist(), on.tolist(), after)

    def series(self) -> Series | None:
        if not self._tallies:
            return None
        (values, rows), (first, last) = self._tally(), self._ends
        distinct = int(np.minimum(rows, 1 << self._blur).sum()) if self._blur else len(values)
        at = int((values[1:] - values[:-1]).argmax()) if len(values) > 1 else 0
        gap = [int(values[at]) + (1 << self._blur) - 1, int(values[min(at + 1, len(values) - 1)])]
        return Series(first, last, min(distinct, last - first + 1), gap)

    def _tally(self) -> Tally:
        tally = self._tallies[0]
        if len(self._tallies) > 1:
            tally = merged(*(np.concatenate(parts) for parts in zip(*self._tallies, strict=True)))
        while len(tally.rows) > _MOST_VALUES:
            self._blur += 1
            tally = self._blurred(tally)
        self._tallies = [tally]
        return tally

    def _blurred(self, tally: Tally) -> Tally:
        return merged(tally.values >> self._blur << self._blur, tally.rows)


def _likeliest_gaps(values: Numbers, through: Numbers) -> list[int]:
    """Return the gaps that would hold the most rows, at the rate at which rows come on either side of them."""
    count = len(values) - 1
    places, reach = values.astype(float), max(count // 32, 2)
    steps = places[1:] - places[:-1]
    if count <= _GAPS:
        return list(range(count))
    padded_places = np.concatenate([places[0] - np.arange(reach, 0, -1), places, places[-1] + np.arange(1, reach + 1)])
    padded_rows = np.concatenate([np.zeros(reach), through, np.full(reach, through[-1])])
    rows, widths = padded_rows[reach:] - padded_rows[:-reach], padded_places[reach:] - padded_places[:-reach]
    beside = (rows[:count] + rows[reach + 1 :]) / np.maximum(widths[:count] + widths[reach + 1 :], 1)
    gaps: list[int] = ((steps - steps.min()) * beside).argpartition(-_GAPS)[-_GAPS:].tolist()
    # On a grid, such as whole days, no rows can lie between neighbours.
    narrowest = steps.min()
    return sorted(gap for gap in gaps if steps[gap] > narrowest)
