from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from fullcount.periods import Cadence, Calendar, Span, interval_of
from orchestration_assets.runtime.partitions import _definition

ZONES = ["UTC", "Europe/London", "America/New_York", "Asia/Kathmandu", "America/Santiago"]


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("cadence", Cadence)
def test_keys_and_times_agree_with_dagsters_across_both_clock_changes(zone, cadence):
    calendar = Calendar(cadence, ZoneInfo(zone), weekday=3)
    first, stop = (calendar.period_at(datetime(2025, month, 5, tzinfo=UTC)) for month in (3, 11))
    span = Span(calendar, range(first, stop), closed=True)
    definition = _definition(span, stop)

    assert span.keys == definition.get_partition_keys()
    assert [calendar.period_of(key) for key in span.keys] == list(span.periods)
    for period in span.periods[::97]:
        assert calendar.start(period) == definition.time_window_for_partition_key(calendar.key(period)).start


def test_the_hour_that_comes_twice_is_two_partitions():
    calendar = Calendar(Cadence.HOUR, ZoneInfo("Europe/London"))

    keys = [calendar.key(period) for period in calendar.overlapping(interval_of("2025-10-26", calendar.zone))]

    assert len(keys) == 25
    assert keys[1:3] == ["2025-10-26-01:00", "2025-10-26-01:00+0000"]
