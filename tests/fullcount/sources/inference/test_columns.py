import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.drops import REGIONS, moments, orders, table

DAYS = moments(6)


def column_of(drop, *days, label="v", separator=","):
    for moment, values in zip(DAYS, days, strict=False):
        rows = [(f"row {moment.day} {at}", value) for at, value in enumerate(values)]
        drop.write(f"{moment:%Y%m%d}.csv", table(f"name,{label}", rows, separator))
    return drop.init().columns[label]


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ([["1", "NA"], ["-2", ""]], "integer"),
        ([["1", "2"], ["3", "4"], ["5", "6.5"]], "float"),
        ([["10.00", "12.00"]], "float"),
        ([["1001", "2002"], ["3003", "0404"]], "text"),
        ([["+4420794600", "+3314000000"]], "text"),
        ([["12345678901234567890", "1"]], "text"),
        ([["1", "2"]] * 5 + [["3", "2A"]], "text"),
        ([["", ""], ["", ""]], "text"),
        ([["true", "False"]], "boolean"),
        ([["F", "F"]], "text"),
        ([["2025-03-01", "2025-03-02"]], "date"),
        ([["2025-03-01"], ["2025-03-02T10:00:00+01:00"]], "timestamp"),
        ([["2025年3月1日"]], "date"),
        ([["20250301", "20250302"]], "integer"),
    ],
)
def test_a_type_must_keep_every_value_of_every_file(drop, days, expected):
    assert column_of(drop, *days).type == expected


def test_labels_show_codes_and_dates_among_numbers(drop):
    drop.write("t.csv", table("zip,report_date,n", [(10115, 20250301, 1), (80331, 20250302, 2)]))
    assert drop.types() == {"zip": "text", "report_date": "date", "n": "integer"}


def test_markers_and_units_do_not_make_numbers_text(drop):
    assert column_of(drop, ["$1.50", "..", "$2"], ["$3", "-"]).type == "float"
    assert drop.builds(2)
    assert drop.project.query("SELECT sum(v), count(v) FROM feed") == [(6.5, 3)]


def test_one_file_settles_the_decimal_mark_and_date_order_of_all(drop):
    drop.write("20250310.csv", "name;v;on\na;1.234;03/04/2025\n")
    drop.write("20250311.csv", "name;v;on\nb;1.234,5;23/04/2025\n")
    drop.init()
    assert drop.builds(2)
    assert drop.project.query('SELECT v, "on" FROM feed ORDER BY v') == [(1234, "2025-04-03"), (1234.5, "2025-04-23")]


def test_the_names_settle_the_order_of_dates_that_follow_them(drop):
    drop.fill("%Y%m%d.csv", moments(4, "2025-03-01"), lambda day: table("day,n", [(f"{day:%m/%d/%Y}", day.day)]))
    feed = drop.init()
    assert (feed.date_order, feed.date_column) == ("month_first", "day")


@pytest.mark.parametrize(
    ("values", "setting"), [(["03/04/2024", "05/06/2024"], "date_order"), (["1,234"], "decimal_mark")]
)
def test_ambiguous_values_stay_text_and_the_setting_is_named(drop, values, setting):
    assert column_of(drop, values, separator="\t").type == "text"
    assert setting in drop.said
    assert setting in drop.text


@pytest.mark.parametrize(
    ("encoding", "places"),
    [
        ("cp1252", ["Hérault", "Ardèche", "Rhône", "Isère", "Finistère"]),
        ("cp1250", ["śląskie", "łódzkie", "małopolskie", "świętokrzyskie"]),
        ("cp1251", ["Москва", "Казань", "Самара"]),
        ("cp932", ["東京都", "大阪府", "北海道", "神奈川県"]),
        ("utf-16", ["München", "Köln"]),
    ],
)
def test_text_comes_back_in_its_own_encoding(drop, encoding, places):
    drop.fill(
        "%Y%m%d.csv", DAYS[:2], lambda day: table("place,n", [(x, day.day) for x in places], ";").encode(encoding)
    )
    drop.init()
    assert drop.builds(2)
    assert {place for (place,) in drop.project.query("SELECT place FROM feed")} == set(places)


def test_titles_totals_and_footnotes_are_not_rows(drop):
    def report(day):
        rows = [(region, day.day + at, "0,5") for at, region in enumerate(REGIONS)]
        total = ("Total", sum(row[1] for row in rows), "0,5")
        body = table("Region,Cases,Rate", [*rows, total], ";")
        return f"Weekly figures\nAs of {day:%d.%m.%Y}\n\n{body}\nSource: the office, {day:%d.%m.%Y}\n* provisional\n"

    drop.fill("%Y%m%d.csv", DAYS, report)
    assert drop.types() == {"Region": "text", "Cases": "integer", "Rate": "float"}
    assert drop.builds(6)
    assert set(drop.project.served("feed").values()) == {6}
    drop.write("20250316.csv", report(moments(7)[-1]).replace("West;19", "West;9"))
    assert drop.project.build()["feed"]["held"] == 1


@pytest.mark.parametrize("label", ["Total for the country", ""])
def test_a_total_is_also_known_by_its_sum(drop, label):
    def report(day):
        return table("region,n", [*((region, day.day) for region in REGIONS), (label, day.day * 6)])

    drop.fill("%Y%m%d.csv", DAYS[:3], report)
    drop.init()
    assert drop.builds(3)
    assert set(drop.project.served("feed").values()) == {6}


def test_a_first_row_without_figures_is_not_the_header(drop):
    rows = [("Nation", "NA", "NA"), *((f"place {at}", at, at) for at in range(9))]
    drop.write("t.csv", table("place,a,b", rows))
    assert drop.types() == {"place": "text", "a": "integer", "b": "integer"}


def test_a_row_of_units_is_not_the_header(drop):
    drop.write("t.csv", table("place,heat,wind", [("name", "°C", "m/s"), *((f"p{at}", at, at) for at in range(9))]))
    feed = drop.init()
    assert (list(feed.columns), feed.units_row) == (["place", "heat", "wind"], True)


def test_years_can_be_labels(drop):
    drop.write("t.csv", table("place,2023,2024", [(region, 1500, 2500) for region in REGIONS]))
    assert list(drop.init().columns) == ["place", "2023", "2024"]


def test_an_archive_is_read_for_its_main_table(drop):
    def archive(day):
        with zipfile.ZipFile(saved := io.BytesIO(), "w") as members:
            members.writestr("codes.csv", "code,name\n1,a\n")
            for part in (1, 2):
                members.writestr(f"trips_{day:%Y%m%d}_{part}.csv", orders(day, tag=part))
        return saved.getvalue()

    drop.fill("%Y%m%d.zip", DAYS[:2], archive)
    assert drop.init().members == ("trips_*.csv",)
    assert drop.builds(2)


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("title^n\nplain^1\nother^2\n", "plain"),
        ("'title','n'\n'a, b',1\n'c',2\n", "a, b"),
        ('title\tn\n"Giliap" (1975)\t1\nother\t2\n', '"Giliap" (1975)'),
    ],
)
def test_an_unusual_separator_or_quote_is_declared(drop, text, title):
    drop.write("t.csv", text)
    drop.init()
    drop.project.build()
    assert drop.project.query("SELECT title FROM feed WHERE n = 1") == [(title,)]


def test_files_with_no_header_lose_no_row(drop):
    drop.fill("%Y%m%d.csv", DAYS[:3], lambda day: orders(day).partition("\n")[2])
    assert drop.types() == {"column_1": "text", "column_2": "date", "column_3": "text", "column_4": "float"}
    assert drop.builds(3)
    assert set(drop.project.served("feed").values()) == {12}


def test_a_last_line_with_only_the_count_is_a_trailer(drop):
    drop.fill("%Y%m%d.csv", DAYS[:2], lambda day: orders(day, day.day) + f"{day.day}\n")
    assert drop.init().trailer == "{rows}"
    assert drop.builds(2)


def test_a_trailer_is_declared_with_its_count(drop):
    drop.fill(
        "%Y%m%d.csv", DAYS, lambda day: table("a,b,c", [("x", day.day, 1)] * day.day, "|") + f"TRAILER|{day.day}\n"
    )
    assert drop.init().trailer == "TRAILER|{rows}"


def test_a_last_row_with_only_a_name_is_data(drop):
    drop.fill(
        "%Y%m%d.csv", DAYS, lambda day: table("state,a,b", [("Texas", day.day, 1), ("Utah", 2, 3), ("Wyoming", "", "")])
    )
    drop.init()
    assert drop.builds(6)
    assert set(drop.project.served("feed").values()) == {3}


def test_repeated_and_empty_labels_keep_their_data(drop):
    drop.write("t.csv", ",cases,%,deaths,%\nNorth,1,0.5,2,0.25\nSouth,3,0.5,6,0.75\n")
    drop.init()
    drop.project.build()
    assert drop.project.query("SELECT * EXCLUDE _partition FROM feed")[0] == ("North", 1, 0.5, 2, 0.25)


def as_xlsx(rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["About this workbook"])
    sheet = book.create_sheet("Data")
    for row in [["Figures"], [], list(rows[0]), *(list(row.values()) for row in rows)]:
        sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def as_parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), saved := io.BytesIO())
    return saved.getvalue()


def as_json_lines(rows):
    return "".join(json.dumps(row, default=str) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("extension", "encode"), [("xlsx", as_xlsx), ("parquet", as_parquet), ("jsonl", as_json_lines)]
)
def test_other_formats_give_the_same_columns(drop, extension, encode):
    def content(day):
        return encode([{"code": f"0{at}", "day": day.date(), "n": at, "rate": at / 4} for at in range(5)])

    drop.fill(f"%Y%m%d.{extension}", DAYS[:3], content)
    assert drop.types() == {"code": "text", "day": "date", "n": "integer", "rate": "float"}
    assert drop.builds(3)


def renamed(drop, before, after, value):
    for at, day in enumerate(DAYS):
        rows = [(region, value(row, at), at) for row, region in enumerate(REGIONS)]
        drop.write(f"{day:%Y%m%d}.csv", table(f"place,{before if at < 3 else after},n", rows))
    return drop.init().columns


@pytest.mark.parametrize(
    ("before", "after", "value"),
    [
        ("Province/State", "Province_State", lambda row, day: ""),
        ("Latitude", "Lat", lambda row, day: 40.5 + row + day),
        ("qty", "quantity", lambda row, day: row + day),
        ("Country", "Nation", lambda row, day: "ABCDEF"[row] * 2),
        ("people", "inhabitants", lambda row, day: 10_007 * (row + 1)),
    ],
)
def test_a_renamed_column_gets_an_alias(drop, before, after, value):
    columns = renamed(drop, before, after, value)
    assert (columns[after].aliases, columns[after].required) == ((before,), True)


@pytest.mark.parametrize(
    ("before", "after", "value"),
    [
        ("cases", "deaths", lambda row, day: row + day),
        ("price_eur", "price_usd", lambda row, day: 10.5 + row),
        ("amount", "amount_net", lambda row, day: 100 + row + 10 * day),
        ("billing_city", "shipping_city", lambda row, day: "ABCDEF"[row] * 2),
        ("vol", "volume", lambda row, day: (row + 1) * (1 if day < 3 else 1000)),
    ],
)
def test_a_column_that_takes_anothers_place_stays_apart(drop, before, after, value):
    columns = renamed(drop, before, after, value)
    assert [(columns[name].aliases, columns[name].required) for name in (before, after)] == [((), False)] * 2
