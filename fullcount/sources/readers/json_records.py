"""JSON records one by one, with each number kept as it was written."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fullcount.errors import BadInput, DamagedInput
from fullcount.sources.readers.limits import LARGEST_JSON_ARRAY, MEGABYTE
from fullcount.sources.readers.rows import Numbers, place

_OPENING = re.compile(rb'\s*(\{\s*("[^\n]*"\s*:|\})|\[\s*(\{|\]\s*$))')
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


def is_array(block: bytes) -> bool:
    return bool(re.match(rb"\s*\[", block))


def parse(text: str) -> dict[str, Any] | str:
    """Return the record, or else the cause for which it is none."""
    try:
        record = _decoder.decode(text.rstrip().removesuffix(","))
        if "\\ud" in text or "\\uD" in text:
            json.dumps(record, ensure_ascii=False).encode()
    except KeyError:
        return "has a key twice"
    except UnicodeError:
        return "has half of a character"
    except (ValueError, RecursionError):
        return "is not valid JSON"
    return record if isinstance(record, dict) else "is not a JSON object"


def array_elements(blocks: Iterator[tuple[bytes, Numbers]], name: str) -> Iterator[tuple[int, str]]:
    """Yield the line and the text of each element of a file that is one JSON array."""
    whole = bytearray()
    for block, _ in blocks:
        whole += block
        if len(whole) > LARGEST_JSON_ARRAY:
            limit = LARGEST_JSON_ARRAY // MEGABYTE
            raise BadInput(f"{name} is one JSON array of more than {limit} MB, the limit. Ask for JSON Lines.")
    text, skipper = whole.decode(), json.JSONDecoder(parse_int=str)
    del whole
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
