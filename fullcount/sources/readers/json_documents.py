"""The rows inside a JSON document, as a service answers with it, and the fields inside nested objects."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from fullcount.errors import BadInput
from fullcount.project.columns import folded
from fullcount.sources.readers.json_records import Numeral
from fullcount.sources.readers.kinds import Kind, kind_of
from fullcount.sources.readers.limits import MOST_COLUMNS
from fullcount.wording import quoted

Record = dict[str, Any]
ROOT = "."
_DEEPEST = 6
_MOST_FIELDS = 50  # an object with more keys is a map, whose keys are data
_HAS_MORE = re.compile(r"(has)?more(results|pages|data)?|hasnext(page)?|(is)?truncated|exceededtransferlimit")
_NEXT = re.compile(r"(@odata\.)?next(page)?(url|uri|link|token|cursor)?|nextrecordsurl|continuationtoken")
_PAGE, _PAGES = re.compile(r"(current)?page"), re.compile(r"(total|num|nb)?pages|pagecount|lastpage")


def tables_in(value: Any, path: str = "", parent: Any = None) -> Iterator[tuple[str, list[Any]]]:
    """Yield each path at which there may be rows, with those rows."""
    if (rows := _rows_of(value, parent)) is not None:
        yield path or ROOT, rows
    if path.count(".") < _DEEPEST:
        is_mixed = isinstance(value, list) and rows is None
        members = value.items() if isinstance(value, dict) else enumerate(value[:_DEEPEST]) if is_mixed else ()
        for key, member in members:
            if isinstance(member, list | dict) and (rows is None or len(value) <= _MOST_FIELDS):
                step = "*" if len(value) == 1 and isinstance(key, str) and key[:1].isdigit() else str(key)  # a date
                yield from tables_in(member, f"{path}.{step}" if path else step, value)


def value_at(document: Any, path: str) -> tuple[Any, Any]:
    """Return the value, or None, and what holds it. A key may have dots of its own, and * is an only key."""
    if path == ROOT:
        return document, None
    members = document if isinstance(document, dict) else dict(enumerate(document if type(document) is list else ()))
    if path.partition(".")[0] == "*" and len(members) == 1:
        members = dict(zip("*", members.values(), strict=True))
    for key, member in members.items():
        if path == str(key):
            return member, document
        if path.startswith(f"{key}."):
            return value_at(member, path.removeprefix(f"{key}."))
    return None, None


def rows_at(document: Any, path: str, name: str) -> list[Any]:
    value, parent = value_at(document, path)
    if (rows := _rows_of(value, parent, is_declared=True)) is None:
        found = ", ".join(quoted(at) for at, _ in tables_in(document)) or "no rows at all"
        raise BadInput(f"{name} has no rows at {quoted(path)}. It has {found}. Check `rows_at`, or ask for it again.")
    return rows


def stated_count(document: Any, path: str, name: str) -> int:
    count, _ = value_at(document, path)
    if not (isinstance(count, str) and count.isdecimal() and len(count) < 20):
        raise BadInput(f"{name} states no number of rows at {quoted(path)}. Check `count_at`, or ask for it again.")
    return int(count)


def further_pages(document: Any, rows_at: str) -> str | None:
    """Return the path at which a document says that it is not the last page. A flag outranks a link or a cursor."""
    beside = dict(values_beside(document, rows_at))

    def named(name: re.Pattern[str]) -> dict[str, Any]:
        return {".".join(keys): value for keys, value in beside.items() if name.fullmatch(folded(keys[-1][:100]))}

    if flags := {path: value for path, value in named(_HAS_MORE).items() if isinstance(value, bool)}:
        return next(filter(flags.get, flags), None)
    page, pages = ({x: float(n) for x, n in named(name).items() if type(n) is Numeral} for name in (_PAGE, _PAGES))
    if page and pages and min(page.values()):  # one that counts from 0 would never reach the number of pages
        return max(pages) if max(page.values()) < min(pages.values()) else None
    return next((path for path, value in named(_NEXT).items() if value and value != "0"), None)


def values_beside(value: Any, rows_at: str, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield what a document says outside its lists, with the keys that lead there."""
    if not isinstance(value, list | dict):
        yield keys, value
    elif (".".join(keys) or ROOT) != rows_at and len(keys) < 4:
        for key, member in value.items() if isinstance(value, dict) else enumerate([] if keys else value[:1]):
            yield from values_beside(member, rows_at, (*keys, str(key)))


def _rows_of(value: Any, parent: Any, is_declared: bool = False) -> list[Any] | None:
    """Rows are a list of objects or of lists, an object of objects, or an object of columns."""
    members = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else None
    if not members:
        return members if is_declared or isinstance(value, list) else None
    kinds = set(map(type, members))
    if isinstance(value, list) and kinds == {list}:
        labels, rows = _labels_for(value, parent)
        return [dict(zip(labels, row, strict=True)) if len(row) == len(labels) else row for row in rows]
    if isinstance(value, list):
        return value if is_declared or (dict in kinds and list not in kinds) else None
    if kinds == {dict} and all(map(_is_numbered, members)) and len(set(map(len, members))) == 1:
        return [{key: column[at] for key, column in value.items()} for at in members[0]]  # as pandas writes a frame
    if kinds == {dict} and (is_declared or (len(members) > 1 and _are_alike(members))):
        return [{"_key" if "key" in record else "key": key, **record} for key, record in value.items()]
    is_plain = kinds == {list} and not any(isinstance(cell, list | dict) for one in members for cell in one[:1])
    if is_plain and len(set(map(len, members))) == 1 and (is_declared or len(members) > 1):
        return [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]
    return None


def _is_numbered(column: Record) -> bool:
    return bool(column) and all(key == str(at) for at, key in enumerate(column))


def _are_alike(records: Sequence[Record]) -> bool:
    return all(2 * len(record.keys() & records[0].keys()) > len(record) for record in records[:_MOST_FIELDS])


def _labels_for(rows: list[list[Any]], parent: Any) -> tuple[list[str], list[list[Any]]]:
    """The labels are a list beside the rows, or the first of them."""

    def are_labels(cells: Sequence[Any]) -> bool:
        return all(type(cell) is str for cell in cells) and len(set(cells)) == len(cells) == len(rows[0])

    for key, beside in parent.items() if isinstance(parent, dict) else ():
        if isinstance(beside, list) and key.lower().startswith(("col", "field", "head", "label")):
            labels: list[Any] = [one.get("name", one.get("id")) if isinstance(one, dict) else one for one in beside]
            if are_labels(labels):
                return labels, rows
    has_figures = any(type(cell) is Numeral or kind_of(str(cell)) is Kind.NUMBER for cell in rows[-1])
    if has_figures and are_labels(rows[0]) and all(kind_of(cell) is Kind.WORD for cell in rows[0]):
        return rows[0], rows[1:]
    return [f"column_{at}" for at in range(1, len(rows[0]) + 1)], rows


def flattened(record: Record, opens: Callable[[str], bool], above: str = "") -> Record:
    """Add the fields of the objects that are to be opened, under paths like address.city."""
    flat = {}
    for key, value in record.items():
        flat[path := above + key] = value
        if isinstance(value, dict) and opens(path):
            flat |= {inner: one for inner, one in flattened(value, opens, f"{path}.").items() if inner not in flat}
    return flat


def fields_of(records: Sequence[Record], above: str = "") -> dict[str, list[Any]]:
    """Return the values of each path. An object is opened if its keys are names of fields."""
    fields: dict[str, list[Any]] = {}
    keys = dict.fromkeys(key for record in records for key in record)
    for key in islice(keys, MOST_COLUMNS + 1):
        values = [record.get(key) for record in records]
        inner = {name for value in values if isinstance(value, dict) for name in value}
        is_object = all(value is None or isinstance(value, dict) for value in values) and above.count(".") < _DEEPEST
        if is_object and 0 < len(inner) <= _MOST_FIELDS and not any(name[:1].isdigit() for name in inner):
            fields |= fields_of([value or {} for value in values], f"{above}{key}.")
        else:
            fields[above + key] = values
    return fields
