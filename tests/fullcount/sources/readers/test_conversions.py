from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pydantic import ValidationError

from fullcount.project.columns import Column
from fullcount.project.reading import Reading
from fullcount.sources.readers.rows import Ambiguous
from fullcount.sources.readers.values import typed_rows

BAD = "bad"
MONEY = {"type": "decimal", "scale": 2}


@pytest.fixture
def column(read):
    def column(kind, *texts, separator=",", **settings):
        content = f"id{separator}v\n" + "".join(f'x{separator}"{text}"\n' for text in texts)
        found = read(content, {"v": kind}, **settings)
        bad = {line for line, *_ in found.faults}
        return [BAD if line in bad else value for line, (value,) in zip(found.lines, found.rows, strict=True)]

    return column


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("integer", {"007": 7, "+1": 1, " 2 ": 2, "12.0": 12, "1e3": 1000, "100": 100, "(5)": -5, "5-": -5}),
        ("integer", {"\u22124": -4, "１２": 12, "1 234": 1234, "1'234": 1234, "1,234,567": 1234567, "NA": None}),
        ("integer", dict.fromkeys(["1.9", "0x10", "1_000", "1 2", "10²", "1e-1", "1e9999", "-", "#N/A", "--1"], BAD)),
        ("integer", {str(2**63 - 1): 2**63 - 1, str(-(2**63)): -(2**63), str(2**63): BAD}),
        (
            "float",
            {"1.234": 1.234, ".5": 0.5, "1e-3": 0.001, "-inf": -np.inf, "NaN": None, "1e999": BAD, "nan(1)": BAD},
        ),
        ("float", {"1,234.5": 1234.5, "12,34,567.5": 1234567.5, "1,2,3": BAD}),
        ("float", {"1,5": 1.5, "1.234,5": 1234.5, "1\u00a0234,567": 1234.567, "0,125": 0.125, "1,5E2": 150}),
        (MONEY, {"1.10": Decimal("1.1"), "1.230": Decimal("1.23"), "1.234": BAD, "1e2": 100, "9" * 37: BAD}),
        ({"type": "float", "unit": ["$", "kg"]}, {"$1,200.50": 1200.5, "-$3": -3, "($3)": -3, "2 kg": 2, "2 g": BAD}),
        ("boolean", {"TRUE": True, "n": False, "0": False, "Yes": True, "null": None, "2": BAD}),
        (
            "date",
            dict.fromkeys(
                ["2025-03-05", "2025/3/5", "20250305", "5 March 2025", "05-MAR-25", "Wed, Mar 5th, 2025", "05MAR2025"],
                date(2025, 3, 5),
            ),
        ),
        ("date", {"2025-03-05 00:00:00": date(2025, 3, 5), "2025-03-05 10:00": BAD, "2025-02-30": BAD, "45721": BAD}),
        ("date", {"13/04/2025": date(2025, 4, 13), "4/13/25": date(2025, 4, 13), "4.4.2025": date(2025, 4, 4)}),
        (
            "timestamp",
            dict.fromkeys(
                [
                    *("2025-03-15T14:30:00Z", "2025-03-15 15:30+01:00", "2025-03-15 09:00:00 -0530", "20250315143000"),
                    *("3/15/25 2:30 PM", "15 Mar 2025 14:30:00 GMT", "2025-03-15T14:30:00.0000000"),
                ],
                utc(2025, 3, 15, 14, 30),
            ),
        ),
        (
            "timestamp",
            {"1/13/25 12:05 am": utc(2025, 1, 13, 0, 5), "2025-03-15 14:30 EST": BAD, "2025-03-15 24:30": BAD},
        ),
        (
            "timestamp",
            {"2025-03-15 00:00:00.5": utc(2025, 3, 15, 0, 0, 0, 500_000), "2025-03-15 00:00:00.1234567": BAD},
        ),
        ({"type": "date", "format": "%m%d%Y"}, {"03042025": date(2025, 3, 4), "13/04/2025": BAD}),
        ({"type": "timestamp", "format": "excel"}, {"45721.5": utc(2025, 3, 5, 12), "12": BAD}),
        ({"type": "timestamp", "format": "unix_ms"}, {"1741176000001": utc(2025, 3, 5, 12, 0, 0, 1000)}),
    ],
)
def test_each_spelling_converts_exactly_or_not_at_all(column, kind, expected):
    assert {text: column(kind, text)[0] for text in expected} == expected


def test_a_declared_format_never_rolls_an_impossible_day_over(column):
    days = [f"{day:02}|{month:02}|2025" for month in range(1, 13) for day in range(1, 32)]

    values = column({"type": "date", "format": "%d|%m|%Y"}, *days)

    assert (values.count(BAD), len(set(values) - {BAD}), values[31]) == (7, 365, date(2025, 2, 1))


@pytest.mark.parametrize("block", [12, None])
@pytest.mark.parametrize(
    ("kind", "texts", "first"),
    [
        ("date", ["03/04/2025"] * 5 + ["13/04/2025"], date(2025, 4, 3)),
        ("date", ["03/04/2025"] * 5 + ["04/13/2025"], date(2025, 3, 4)),
        ("date", ["04/13/2025"] + ["03/04/2025"] * 5, date(2025, 4, 13)),
        ("float", ["1,234"] * 5 + ["1,5"], 1.234),
        ("float", ["1,234"] * 5 + ["1.5"], 1234),
        ("float", ["1.234"] * 5 + ["1.234,5"], 1234),
        ("integer", ["1.234"] * 5 + ["1.234.567"], 1234),
    ],
)
def test_a_value_anywhere_in_the_column_settles_it_for_the_whole_file(column, kind, texts, first, block):
    values = column(kind, *texts, separator=";", block=block)

    assert values[0] == first
    assert BAD not in values


@pytest.mark.parametrize("block", [12, None])
@pytest.mark.parametrize(
    ("kind", "texts", "separator", "setting"),
    [
        ("date", ["03/04/2025", "04/04/2025"], ",", "date_order"),
        ("date", ["24-01-02"], ",", "date_order"),
        ("date", ["13/04/2025", "04/13/2025"], ",", "date_order"),
        ("integer", ["12", "1,234"], ",", "decimal_mark"),
        ("float", ["12", "1.234"], ";", "decimal_mark"),
        ("float", ["1.5", "2.5", "1,5"], ",", "decimal_mark"),
        ("float", ["1,5", "2,5", "1.5"], ",", "decimal_mark"),
        ("float", ["1.234", "1,234"], ",", "decimal_mark"),
    ],
)
def test_values_that_settle_nothing_or_conflict_hold_the_file(column, kind, texts, separator, setting, block):
    with pytest.raises(Ambiguous, match=rf"line \d, column v: .*`{setting}`"):
        column(kind, *texts, separator=separator, block=block)


def test_a_setting_settles_it_and_makes_other_spellings_bad_values(column):
    assert column("float", "1,234", "1.5", decimal_mark=",") == [1.234, BAD]
    assert column("float", "1.234", decimal_mark=",") == [1234]
    assert column("date", "03/04/25", "04/13/25", date_order="day_first") == [date(2025, 4, 3), BAD]
    assert column("date", "24/01/02", date_order="year_first") == [date(2024, 1, 2)]
    assert column("integer", "-99", "-", "1", null_values=["-99", "-"]) == [None, None, 1]


def test_rows_that_were_read_with_a_point_are_not_left_misread_by_a_later_comma(column, read):
    with pytest.raises(Ambiguous, match="disagrees"):
        column("float", "1.234", "1.234", "1,5", block=16)
    assert read('id,v\na.b,12\nc.d,"1,5"\n', {"v": "float"}, block=12).clean == [(12,), (1.5,)]


def test_decimal_commas_in_one_column_put_the_points_of_another_in_doubt(read):
    with pytest.raises(Ambiguous, match=r"column b: '1\.234'"):
        read("a\tb\n1,5\t1.234\n", {"a": "float", "b": "float"})


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M", "%d %b %Y %H:%M"])
def test_a_timestamp_without_an_offset_is_on_the_feeds_clock_and_never_guessed(column, spelling):
    def london(*parts, **settings):
        return column("timestamp", datetime(*parts).strftime(spelling), timezone="Europe/London", **settings)[0]

    assert london(2025, 7, 1, 12) == utc(2025, 7, 1, 11)
    assert london(2050, 7, 1, 12) == utc(2050, 7, 1, 11)
    assert london(2025, 3, 30, 2) == utc(2025, 3, 30, 1)
    assert london(2025, 3, 30, 1, 30) == BAD
    assert london(2025, 10, 26, 1, 30, repeated_hour="first") == utc(2025, 10, 26, 0, 30)
    assert london(2025, 10, 26, 1, 30, repeated_hour="second") == utc(2025, 10, 26, 1, 30)
    with pytest.raises(Ambiguous, match=r"happens twice.*`repeated_hour`"):
        london(2025, 10, 26, 1, 30)


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (pa.array([1.0, 1.9, np.nan, 2.0**60, np.inf]), "integer", [1, BAD, None, BAD, BAD]),
        (pa.array([2**53 + 1, 2**60]), "float", [BAD, 2.0**60]),
        (pa.array([2**63, 5], pa.uint64()), "integer", [BAD, 5]),
        (pa.array([1.25, 0.1, 0.125]), MONEY, [Decimal("1.25"), Decimal("0.1"), BAD]),
        (pa.array([Decimal("1.000"), Decimal("1.234"), Decimal("0.000")]), "integer", [1, BAD, 0]),
        (pa.array([7.0, 123456789012.0, 0.5]), "text", ["7", "123456789012", "0.5"]),
        (pa.array(["a", "a"]).dictionary_encode(), "text", ["a", "a"]),
        (pa.array([[1], None]), "text", ["[1]", None]),
        (pa.array([[1], None]), "integer", [BAD, None]),
        (pa.array([1, 0, 2]), "boolean", [True, False, BAD]),
        (pa.array([True]), "integer", [BAD]),
        (pa.array([1000, 1], pa.timestamp("ns", "UTC")), "timestamp", [utc(1970, 1, 1, 0, 0, 0, 1), BAD]),
        (pa.array([datetime(2025, 7, 1)]), "timestamp", [utc(2025, 6, 30, 23)]),
        (pa.array([date(2025, 7, 1)]), "timestamp", [utc(2025, 6, 30, 23)]),
        (pa.array([datetime(2025, 7, 1), datetime(2025, 7, 1, 9)]), "date", [date(2025, 7, 1), BAD]),
        (pa.array([utc(2025, 6, 30, 23), utc(2025, 6, 30, 9)]), "date", [date(2025, 7, 1), BAD]),
        (pa.nulls(1), "date", [None]),
    ],
)
def test_typed_values_convert_exactly_too(values, kind, expected):
    columns, reading = {"v": Column.model_validate(kind)}, Reading(timezone="Europe/London")

    rows = typed_rows(pa.table({"v": values}), np.arange(len(values)), "", columns, reading)

    bad = {row for fault in rows.faults for row in fault.rows}
    assert [BAD if at in bad else value for at, value in enumerate(rows.table["v"].to_pylist())] == expected


@pytest.mark.parametrize("spelling", ["dd/mm/yyyy", "%d/%m", "%Y-%m-%d %Z", "%Y %Y"])
def test_a_format_that_could_not_give_the_right_time_is_refused(spelling):
    with pytest.raises(ValidationError, match="is not a format"):
        Column(type="timestamp", format=spelling)
