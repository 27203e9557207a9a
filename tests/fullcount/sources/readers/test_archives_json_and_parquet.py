import bz2
import gzip
import hashlib
import io
import lzma
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.reading import CLEAN, ROWS, xlsx, zipped

from fullcount.errors import BadInput, DamagedInput
from fullcount.project.feed import Feed
from fullcount.sources.readers.files import read_file
from fullcount.sources.readers.rows import Ambiguous, Tally

JSON = '{"id": "a", "n": 1}\n{"id": "b", "n": 2}\n{"id": "c", "n": 3}\n'


def parquet(**options):
    out = io.BytesIO()
    pq.write_table(pa.table({"N": [1.0, 2.0, 3.0], "more": [0] * 3, "ID": ["a", "b", "c"]}), out, **options)
    return out.getvalue()


PACKERS = [
    gzip.compress,
    bz2.compress,
    lzma.compress,
    lambda data: zipped({"t": data, "__MACOSX/._t": "", "README": ""}),
]


@pytest.mark.parametrize("pack", PACKERS)
@pytest.mark.parametrize("make", [CLEAN.encode, JSON.encode, parquet, lambda: xlsx([("id", "n"), *ROWS])])
def test_any_format_is_read_from_any_archive_and_known_by_what_it_holds(read, pack, make):
    content = make()

    found = read(pack(content))

    assert (found.clean, found.tally.content) == (ROWS, hashlib.sha256(content).hexdigest())


@pytest.mark.parametrize(
    "make", [*(lambda p=p: p(CLEAN.encode()) for p in PACKERS), parquet, lambda: xlsx([("id", "n")])]
)
def test_a_binary_file_that_is_cut_short_is_damage(read, make):
    content = make()

    for size in (len(content) // 2, len(content) - 1):
        with pytest.raises(DamagedInput, match="cut short"):
            read(content[:size])


def test_a_zip_of_several_tables_is_read_only_as_declared(read):
    archive = zipped({"1.csv": "id,n\na,1\n", "2.csv": "n,id\n2,b\n3,c\n", "codes.txt": "x"})

    with pytest.raises(Ambiguous, match="`members`"):
        read(archive)
    assert read(archive, members="*.csv").clean == ROWS


def test_a_decompression_bomb_is_refused(read):
    megabyte = gzip.compress(b"a\n" * (1 << 19))

    with pytest.raises(BadInput, match="more than 250 times its size"):
        read(gzip.compress(gzip.compress(b"id,n\n") + megabyte * 5000), {"n": "integer"})
    with pytest.raises(BadInput, match="layers"):
        read(gzip.compress(gzip.compress(gzip.compress(CLEAN.encode()))))


def test_parquet_with_any_byte_of_its_footer_zeroed_gives_rows_or_a_refusal(tmp_path):
    whole, path, refusals = parquet(store_schema=False), tmp_path / "f", 0
    feed = Feed(files="f", columns={"id": "text", "n": "integer"})

    for at in range(len(whole) - 8 - int.from_bytes(whole[-8:-4], "little"), len(whole)):
        path.write_bytes(whole[:at] + b"\0" + whole[at + 1 :])
        try:
            list(read_file(path, feed, Tally()))
        except BadInput:
            refusals += 1

    assert refusals


def test_parquet_is_read_group_by_group_with_its_rows_numbered(read):
    found = read(parquet(row_group_size=2))

    assert (found.clean, found.lines, found.tally.ignored_columns) == (ROWS, [1, 2, 3], ["more"])


@pytest.mark.parametrize("block", [30, None])
@pytest.mark.parametrize(
    "content",
    [
        JSON,
        '{"id": "a", "n": 1}\n\n{"N": "2", "ID": "b", "x": [{}]}\r\n{"id": "c", "n": 3.0}',
        '[\n {"id": "a", "n": 1},\n {"id": "b",\n "n": 2}, {"id": "c", "n": 3}\n]',
    ],
)
def test_json_records_match_by_key(read, content, block):
    assert read(content, block=block).clean == ROWS


def test_json_values_are_kept_as_they_were_written(read):
    found = read(
        '{"t": 1.10, "d": 0.10000000000000000001}\n{"t": {"a": [1.50, null, "é"]}}\n{"t": true, "d": "1,5"}\n',
        {"t": "text", "d": {"type": "decimal", "scale": 20}},
    )

    assert found.clean == [
        ("1.10", Decimal("0.10000000000000000001")),
        ('{"a":[1.50,null,"é"]}', None),
        ("true", Decimal("1.5")),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("null", "is not a JSON object"),
        ('{"id": "x"} null', "is not valid JSON"),
        ('{"id": "x"} "y"', "is not valid JSON"),
        ('{"id": "x"}, null', "is not valid JSON"),
        ('{"id": "x"}{"id": "y"}', "is not valid JSON"),
        ('{"id": "x", "id": "y"}', "has a key twice"),
        ('{"id": "\\ud800"}', "has half of a character"),
        ('{"id": "\\udc00"}', "has half of a character"),
        ('{"id": ' + "[" * 100_000, "is not valid JSON"),
    ],
    ids=range(9),
)
def test_a_line_that_is_no_record_is_rejected(read, line, cause):
    found = read(f"{JSON}{line}\n{JSON}")

    assert (found.rows, found.rejected) == (ROWS * 2, [(4, cause)])


@pytest.mark.parametrize("content", [JSON[:-4], '[{"id": "a", "n": 1}, {"id": "b", "n": 2}'])
def test_json_that_is_cut_short_is_damage(read, content):
    with pytest.raises(DamagedInput, match="cut short"):
        read(content)


def test_a_key_that_no_record_has_is_a_missing_column(read):
    with pytest.raises(BadInput, match="lacks n"):
        read('{"id": "a", "count": 1}\n')
