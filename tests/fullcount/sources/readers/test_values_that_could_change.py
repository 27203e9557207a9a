"""Values that a library or a convention would turn into others, with no error."""

import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from support.reading import xlsx

from fullcount.sources.readers.rows import Ambiguous


def parquet(values, **options):
    pq.write_table(pa.table({"v": values}), out := io.BytesIO(), store_schema=False, **options)
    return out.getvalue()


def test_int96_times_outside_the_range_of_nanoseconds_keep_their_year(read):
    times = [datetime(9999, 12, 31, 23, 59, 59, 999_999), datetime(1, 1, 1), None, datetime(2025, 3, 5)]
    content = parquet(times, use_deprecated_int96_timestamps=True, row_group_size=3)

    assert read(content, {"v": "timestamp"}).clean == [(time and time.replace(tzinfo=UTC),) for time in times]


def test_int96_nanoseconds_are_dropped_only_if_the_column_says_so(read):
    content = parquet(pa.array([1_000, 2_001], pa.timestamp("ns")), use_deprecated_int96_timestamps=True)

    assert [line for line, *_ in read(content, {"v": "timestamp"}).faults] == [2]
    dropped = read(content, {"v": {"type": "timestamp", "drop_nanoseconds": True}})
    assert [time.microsecond for (time,) in dropped.clean] == [1, 2]


def test_a_float32_is_the_shortest_decimal_that_gives_it(read):
    content = parquet(pa.array([12.07, float("nan"), 3], pa.float32()))

    assert read(content, {"v": {"type": "decimal", "scale": 2}}).clean == [(Decimal("12.07"),), (None,), (3,)]
    assert read(content, {"v": "text"}).clean == [("12.07",), (None,), ("3",)]


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
@pytest.mark.parametrize("shown", ["h:mm", "[h]:mm"])
@pytest.mark.parametrize(
    "hours", [{8.5: "08:30:00", 24: "24:00:00", 25.5: "25:30:00", 1686: "1686:00:00"}, {25.5: "25:30:00"}]
)
def test_hours_past_midnight_in_a_sheet_are_no_date(read, epoch, shown, hours):
    def edit(book):
        book.epoch = epoch
        for (cell,) in book["S1"]["A2:A5"]:
            cell.number_format = shown

    book = xlsx([["v"], *([length / 24] for length in hours)], edit=edit)

    assert read(book, {"v": "text"}).clean == [(text,) for text in hours.values()]
    assert len(read(book, {"v": "timestamp"}).faults) == len(hours)


def test_a_date_in_1900_among_dates_stays_a_date(read):
    days = [(date(1900, 1, 1),), (date(1900, 1, 1),), (date(2025, 3, 5),)]

    assert read(xlsx([["v"], *days]), {"v": "date"}).clean == days


@pytest.mark.parametrize("spelling", [{}, {"format": "%d/%m/%y"}])
def test_a_year_of_two_digits_is_not_put_decades_ahead_unless_the_column_says_so(read, spelling):
    def years(**settings):
        found = read("v\n16/07/68\n23/10/84\n30/01/24\n", {"v": {"type": "date", **spelling, **settings}})
        return [day.year for (day,) in found.clean]

    with pytest.raises(Ambiguous, match=r"line 2, column v: '16/07/68'.*`last_year`"):
        years()
    assert (years(last_year=2030), years(last_year=2099)) == ([1968, 1984, 2024], [2068, 2084, 2024])


def test_a_year_of_four_digits_may_lie_far_ahead(read):
    assert read("v\n16/07/2068\n30/01/24\n", {"v": "date"}).clean == [(date(2068, 7, 16),), (date(2024, 1, 30),)]
