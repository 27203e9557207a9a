import csv
import gzip
import hashlib
import io
import json
from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.projects import DAY, daily_feed
from support.reading import xlsx

SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
LETTERS = st.sampled_from("\",;|\t\n '#\\0xNA") | st.characters(codec="utf-8", exclude_characters="\r\0\x1a")
VALUES = {
    "text": st.text(LETTERS, min_size=1, max_size=8),
    "integer": st.integers(-(2**63), 2**63 - 1),
    "float": st.floats(allow_nan=False),
    "decimal": st.decimals(-(10**18), 10**18, places=9),
    "boolean": st.booleans(),
    "date": st.dates(date(1000, 1, 1)),
    "timestamp": st.datetimes(datetime(1000, 1, 1), timezones=st.just(UTC)),
}
# What a spreadsheet can hold at all.
CELL_VALUES = {
    "text": st.text("ab ,\n\"'é0.", min_size=1, max_size=8).filter(str.strip),
    "integer": st.integers(-(10**15), 10**15),
    "float": st.floats(-1e9, 1e9).map(lambda number: round(number, 4)),
    "boolean": st.booleans(),
    "date": st.dates(date(1901, 1, 1)),
}


@st.composite
def tables(draw, values=VALUES):
    kinds = draw(st.lists(st.sampled_from(list(values)), min_size=1, max_size=5))
    rows = draw(st.lists(st.tuples(*(st.none() | values[kind] for kind in kinds)), max_size=8))
    columns = {f"col{at}": {"type": kind, "multiline": True} for at, kind in enumerate(kinds)}
    return columns, [row for row in rows if any(cell is not None and str(cell).strip() for cell in row)]


def spelled(value, mark, order):
    if isinstance(value, date) and order:
        day = {"day_first": "%d.%m.%Y", "month_first": "%m/%d/%Y", "year_first": "%Y/%m/%d"}[order]
        return value.strftime(day + (" %I:%M:%S.%f %p" if isinstance(value, datetime) else ""))
    if value is None or isinstance(value, str | bool | date):
        return value
    return (f"{value:,}" if order else str(value)).translate(str.maketrans(".,", ".," if mark == "." else ",."))


@settings(SEEDED, max_examples=300)
@given(
    table=tables(),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from(["", "Daily export\n\n"]),
    mark=st.sampled_from(".,"),
    order=st.sampled_from([None, "day_first", "month_first", "year_first"]),
    block=st.none() | st.integers(128, 200),
    is_packed=st.booleans(),
)
def test_any_table_in_any_dialect_comes_back_exactly(
    read, table, separator, line_end, quoting, encoding, title, mark, order, block, is_packed
):
    (columns, rows), text = table, io.StringIO(title)
    text.seek(0, 2)
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([columns, *([spelled(value, mark, order) for value in row] for row in rows)])
    content = text.getvalue().replace("\n", line_end).encode(encoding)
    declared = {"decimal_mark": mark, "date_order": order, "encoding": encoding.removesuffix("-sig")}
    declared["keep_odd_rows"] = True  # a random row may be unlike the others
    declared |= {"separator": separator} if len(columns) == 1 else {}  # no header shows it

    found = read(gzip.compress(content) if is_packed else content, columns, block=block, **declared)

    assert found.clean == rows


@settings(SEEDED, max_examples=100)
@given(table=tables(), is_ascii=st.booleans())
def test_any_table_comes_back_exactly_from_json_lines_and_parquet(read, table, is_ascii):
    columns, rows = table
    records, stored = [dict(zip(columns, row, strict=True)) for row in rows], io.BytesIO()
    lines = "".join(json.dumps(record, default=str, ensure_ascii=is_ascii) + "\n" for record in records)
    pq.write_table(pa.table({name: [record[name] for record in records] for name in columns}), stored)

    assert read(lines or "[]", columns).clean == rows
    assert read(stored.getvalue(), columns).clean == rows


@settings(SEEDED, max_examples=40)
@given(table=tables(CELL_VALUES))
def test_any_table_comes_back_exactly_from_a_spreadsheet(read, table):
    columns, rows = table

    assert read(xlsx([list(columns), *rows]), columns, keep_odd_rows=True).clean == rows


@pytest.mark.parametrize(
    "whole",
    [b'id,n\r\n"a\nb",1\r\nc,23\r\n', b'{"id":"a","n":1}\n\n', gzip.compress(b"id,n\na,1\n", mtime=0)],
    ids=range(3),
)
def test_a_file_with_a_manifest_that_is_cut_at_any_byte_is_never_published(project, whole):
    project.declare(feeds={"orders": daily_feed(bad_rows="90%")})
    project.write(f"inbox/orders_{DAY}.csv.manifest.json", json.dumps({"sha256": hashlib.sha256(whole).hexdigest()}))

    for size in range(len(whole)):
        project.deliver(DAY, whole[:size])
        assert project.build() == {"orders": {"held": 1}}
    project.deliver(DAY, whole)
    assert project.build() == {"orders": {"built": 1}}
