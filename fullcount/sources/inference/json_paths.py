"""Where JSON documents have their rows, and where they state how many there are."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from fullcount.errors import UsageError
from fullcount.project.columns import folded
from fullcount.project.reading import Reading
from fullcount.sources.readers.json_documents import fields_of, tables_in, values_beside
from fullcount.sources.readers.json_records import Numeral, spelled

_TOTAL = re.compile(r"total|(total|num|n)(count|results?|rows|records|items|entries|elements|size|hits|found)")
_COUNT = re.compile(
    r"(result|record|row|item)?s?count|rows|records|returned|numberreturned|length|nbhits|nhits|size|total.+"
)
_USUAL_KEYS = ("data", "rows", "records", "results", "items", "entries", "features", "hits", "value")
_MEASURED_ROWS = 50


def json_paths(documents: Sequence[Any], feed: str, reading: Reading, are_whole: bool) -> dict[str, str]:
    """`documents` are those of the newest few files. `are_whole` says that each file is all of its partition."""
    tables = [dict(tables_in(document)) for document in documents]
    path = reading.rows_at or _path_of_rows(documents, tables, feed)
    if not path:
        return {}
    stated = [
        (key, int(count), len(found[path]))
        for document, found in zip(documents, tables, strict=True)
        if path in found
        for key, count in _numbers_in(document, path)
        if _is_total(key) or _COUNT.fullmatch(_last_step(key))
    ]
    agreeing = Counter(key for key, count, rows in stated if count == rows)
    counts = [key for key, files in agreeing.items() if 2 * files >= len(documents)]
    # A document that states more than it has is a page of several, and no other file has the rest.
    if are_whole and not reading.paged:
        sums = set[float]().union(*(_sums_of(found.get(path, [])) for found in tables))
        counts += [key for key, count, rows in stated if count > rows and _is_total(key) and count not in sums]
    return {"rows_at": path} | ({"count_at": max(counts, key=_is_total)} if counts else {})


def _path_of_rows(documents: Sequence[Any], tables: list[dict[str, list[Any]]], feed: str) -> str | None:
    """A list with one short member is a field of the document, and no table."""
    sizes, names = Counter[str](), (folded(feed), *_USUAL_KEYS)
    for document, found in zip(documents, tables, strict=True):
        for path, rows in found.items():
            size = len(spelled(rows[:_MEASURED_ROWS])) * len(rows) // min(len(rows) or 1, _MEASURED_ROWS)
            is_short = len(rows) == 1 and sum(map(len, found.values())) < 20 and 3 * size < len(spelled(document))
            sizes[path] += 0 if not rows or (is_short and _last_step(path) not in names) else size
    paths = [path for path, size in sizes.most_common() if size]
    if named := [path for path in paths if _last_step(path) == folded(feed)]:
        return named[0]
    rivals = [path for path in paths if 2 * sizes[path] > sizes[paths[0]] and not path.startswith(f"{paths[0]}.")]
    keys = _keys_at(paths[0], tables) if paths else None
    rivals += [path for path in sizes if path not in rivals and keys and _keys_at(path, tables) == keys]
    if usual := [path for path in paths if _last_step(path) in names and 10 * sizes[path] > sizes[paths[0]]]:
        rivals = paths = [path for path in rivals if path in usual] or usual[:1]
    if len(rivals) > 1 and paths[0] != ".":
        options = " or ".join(f"--set rows_at={path}" for path in rivals[:5])
        raise UsageError(f"The JSON files hold several tables. Say which to take: {options}")
    return next(iter(paths), None)


def _numbers_in(document: Any, rows_at: str) -> Iterator[tuple[str, str]]:
    for keys, value in values_beside(document, rows_at):
        if isinstance(value, str) and value.isdecimal() and len(value) < 20:
            yield ".".join(keys), value


def _keys_at(path: str, tables: list[dict[str, list[Any]]]) -> set[str]:
    return {key for found in tables for row in found.get(path, [])[:1] if isinstance(row, dict) for key in row}


def _sums_of(rows: list[Any]) -> set[float]:
    """A total may also be one of amounts."""
    fields = fields_of([row for row in rows if isinstance(row, dict)]).values()
    return {sum(float(value) for value in values if isinstance(value, Numeral)) for values in fields}


def _is_total(path: str) -> bool:
    return bool(_TOTAL.fullmatch(_last_step(path.removesuffix(".value"))))


def _last_step(path: str) -> str:
    return folded(path.rpartition(".")[2])
