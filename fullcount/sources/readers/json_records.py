"""JSON records one by one, with each number kept as it was written."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, Literal

from fullcount.errors import BadInput, DamagedInput
from fullcount.sources.readers.limits import LARGEST_JSON_DOCUMENT, MEGABYTE
from fullcount.sources.readers.rows import Blocks, place

_OPENING = re.compile(rb'\s*(\{\s*("[^\n]*"\s*:|\})|\[\s*(\{|\[\s*["\d-]|\]\s*$))')
NO_OBJECT = "is not a JSON object"
_GAP = re.compile(r"\s*")


class Numeral(str):
    """A JSON number."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise KeyError
    return found


_decoder = json.JSONDecoder(object_pairs_hook=_object, parse_float=Numeral, parse_int=Numeral, parse_constant=Numeral)


def is_json(name: str, block: bytes) -> bool:
    is_named = re.search(r"\.(jsonl?|ndjson)\b", name, re.IGNORECASE) and re.search(rb"(?m)^\s*\{", block[:10_000])
    return bool(is_named or _OPENING.match(block, 0, 10_000))


def form_of(blocks: Blocks) -> tuple[Literal["lines", "array", "documents"], Blocks]:
    """Tell records on lines of their own from an array of them, and from documents that may hold them."""
    head = list(islice(blocks, 2))
    start, blocks = head[0][0], chain(head, blocks)
    if re.match(rb"\s*\[", start):
        return "documents" if re.match(rb"\s*\[\s*\[", start) else "array", blocks
    lines = [line[0] for line in islice(re.finditer(rb"(?m)^.*\S.*$", start), 5)]
    if len(lines) == len(head) == 1 or lines[0].rstrip().endswith((b"[", b"{")):
        return "documents", blocks
    has_records = any(line.startswith(b"{") and isinstance(parse(line.decode()), dict) for line in lines)
    return "lines" if has_records or not re.match(rb"\s*\{", start) else "documents", blocks


def parse(text: str) -> dict[str, Any] | str:
    """Return the record, or else the cause for which it is none."""
    try:
        record = _decoder.decode(text.rstrip().removesuffix(","))
        _require_whole_characters(record, text)
    except (KeyError, ValueError, RecursionError) as error:
        return _cause(error)
    return record if isinstance(record, dict) else NO_OBJECT


def documents(blocks: Blocks, name: str) -> list[Any]:
    text, found = _whole(blocks, name), []
    at = _next(text, 0)
    try:
        while at < len(text):
            document, at = _decoder.raw_decode(text, at)
            found.append(document)
            at = _next(text, at)
        _require_whole_characters(found, text)
    except json.JSONDecodeError as error:
        where = place(name, min(error.lineno, text.count("\n")))
        raise DamagedInput(f"{where}: the JSON is cut short or broken. Ask for the file again.") from None
    except (KeyError, ValueError, RecursionError) as error:
        raise BadInput(f"{name} {_cause(error)}. Ask for the file again.") from None
    return found


def _require_whole_characters(value: Any, text: str) -> None:
    if "\\ud" in text or "\\uD" in text:
        json.dumps(value, ensure_ascii=False).encode()


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return "has a key twice"
    return "has half of a character" if isinstance(error, UnicodeError) else "is not valid JSON"


def _whole(blocks: Blocks, name: str) -> str:
    whole = bytearray()
    for block, _ in blocks:
        whole += block
        if len(whole) > LARGEST_JSON_DOCUMENT:
            limit = LARGEST_JSON_DOCUMENT // MEGABYTE
            raise BadInput(f"{name} is a JSON document of more than {limit} MB, the limit. Ask for JSON Lines.")
    return whole.decode()


def array_elements(blocks: Blocks, name: str) -> Iterator[tuple[int, str]]:
    """Yield the line and the text of each element of a file that is one JSON array."""
    text, skipper = _whole(blocks, name), json.JSONDecoder(parse_int=str)
    at, line, counted = _next(text, text.index("[") + 1), 1, 0
    while text[at : at + 1] != "]":
        line, counted = line + text.count("\n", counted, at), at
        try:
            _, end = skipper.raw_decode(text, at)
        except (ValueError, RecursionError):
            end = len(text)
        element, at = text[at:end], _next(text, end)
        if text[at : at + 1] not in (",", "]"):
            raise DamagedInput(f"{place(name, line)}: the JSON array is cut short or broken. Ask for the file again.")
        yield line, element
        at = _next(text, at + 1) if text[at] == "," else at
    if text[at + 1 :].strip():
        raise BadInput(f"{name} has more after its JSON array. Ask for one object on each line.")


def _next(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def spelled(value: Any) -> str:
    """Spell a value again, with its numbers as they were written."""
    parts, pending = [], [value]
    while pending:  # not by recursion, which a deep value would exhaust
        item = pending.pop()
        if isinstance(item, list | dict):
            is_list = isinstance(item, list)
            members = [[x] for x in item] if isinstance(item, list) else [[k, Numeral(":"), x] for k, x in item.items()]
            inner = [part for member in members for part in (Numeral(","), *member)][1:]
            pending += reversed([Numeral("[" if is_list else "{"), *inner, Numeral("]" if is_list else "}")])
        else:
            parts.append(item if type(item) is Numeral else json.dumps(item, ensure_ascii=False))
    return "".join(parts)
