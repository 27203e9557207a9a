"""Fewer rows than expected."""

import math

from asset_checks.history.forecast import Forecast, forecast_of, middle
from asset_checks.history.observation import Observation, Past
from asset_checks.history.signals.signal import Finding, Signal
from fullcount.project.history import HistoryChecks
from fullcount.wording import counted

_UNIT = 0.02  # of a large partition
_ODD = 7  # usual errors
_LARGE = 1000  # rows, above which chance matters less than the day's events


class Count(Signal):
    name, share, floor = "count", 0.1, 0.5

    def is_wanted(self, settings: HistoryChecks) -> bool:
        return settings.volume

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        forecast = now.once(forecast_of, past)
        if not forecast:
            return None
        # A count's cube root is nearly symmetric, where its logarithm has a long tail of quiet days.
        return -3 * math.expm1((now.size - forecast.size) / 3) / self.unit(forecast, past)

    def drop_at(self, size: float, forecast: Forecast, past: Past) -> float:
        """Return the shortfall, as a logarithm, that has this size."""
        root = 1 - size * self.unit(forecast, past) / 3
        return -3 * math.log(root) if root > 0 else math.inf

    def odd_size(self, forecast: Forecast, past: Past) -> float:
        """Beyond this an earlier error was a holiday or a loss that slipped through, and widens the band no more."""
        usual = forecast.spread / (forecast.rows + 1)
        return _ODD * usual / self.unit(forecast, past) if usual else math.inf

    def unit(self, forecast: Forecast, past: Past) -> float:
        """A quiet weekday or hour varies by a larger share than a busy one."""
        usual = math.exp(middle([earlier.size for earlier in past[-max(past[-1].rhythm.week, 7) :]]))
        return _UNIT * forecast.stretch * math.sqrt((1 + _LARGE / (forecast.rows + 1)) / (1 + _LARGE / usual))

    def finding(self, now: Observation, past: Past, subject: str) -> Finding:
        forecast, expected = now.once(forecast_of, past), expected_rows(now, past)
        basis = "its weekly pattern" if forecast and forecast.swing else "earlier partitions"
        return Finding(
            f"It has {counted(now.rows, 'row')}, {percent(1 - now.rows / max(expected, 1))} short of the "
            f"{expected:,.0f} expected from {basis}.",
            expected - now.rows,
        )


def expected_rows(now: Observation, past: Past) -> float:
    forecast = now.once(forecast_of, past)
    return forecast.rows if forecast else math.exp(middle([earlier.size for earlier in past])) - 1


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.03 else f"{share:.1%}"
