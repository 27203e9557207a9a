"""The separator, quote, escape or widths of a text file, where a run would not find them by itself."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fullcount.project.reading import Reading
from fullcount.sources.readers.dialect import UNUSUAL_SEPARATORS, Dialect, likeliest, plain_blocks, usual_width
from fullcount.sources.readers.escapes import ESCAPE
from fullcount.sources.readers.kinds import Kind, Profile, filled, has_figure, kind_of
from fullcount.sources.readers.layout import likely_header
from fullcount.sources.readers.rows import Tally
from fullcount.sources.readers.text import line_ends, lines_of

_LINES = 400


def unusual_dialect(lines: list[str], reading: Reading) -> dict[str, Any]:
    lines = lines[:_LINES]
    usual = likeliest(lines, reading)
    rows = _rows(lines, usual)
    header = likely_header(rows)
    if not header or reading.widths:
        return {}
    width = usual_width(lines, usual)[1] if len(filled(header.labels)) > 1 else 1
    # Commas inside the values of a file with another separator give it no even width.
    if not reading.separator and (width < 2 or header.is_doubtful or 2 * _misfits(lines, usual) > len(rows)):
        divided = [(len(labels), found) for found in _other_ways(lines) if (labels := _labels(lines, reading, found))]
        most, found = max(divided, key=lambda way: way[0], default=(0, {}))
        is_as_wide = most == width or (header.is_doubtful and "widths" in found)
        if most > width or (is_as_wide and most > 1 and len(rows[0]) == 1 and header.top == 1):
            return found | unusual_dialect(lines, reading.but(**found))
    if usual.separator == "|" and width > 1 and all(header.labels[at][-1] == " " for at in filled(header.labels)[:-1]):
        return {"trim": True}  # a table that was drawn for the screen
    cells = [cell for row in _rows(lines, replace(usual, quote="")) for cell in row]
    doubled, single = (sum(bool(re.fullmatch(rf"(?s){sign}.*{sign}", x.strip())) for x in cells) for sign in "\"'")
    is_no_worse = _misfits(lines, replace(usual, quote="'")) <= _misfits(lines, usual)
    is_common = 4 * sum(cell.lstrip().startswith("'") for cell in cells) > len(rows) or single >= width
    if single and not doubled and (is_no_worse or 2 * single > len(rows)) and is_common and width > 1:
        return {"quote": "'"}
    loose = sum(bool(re.match(r'"([^"\\]|"")*+"[^"]', cell.strip())) for cell in cells)
    is_even = not _misfits(lines, replace(usual, quote=""))
    return {"quote": "none"} if is_even and loose > doubled and width > 1 else {}


def has_escapes(lines: list[str], reading: Reading) -> bool:
    """Say whether backslashes are escapes: by mending rows, or by never standing before anything else."""
    if not lines:
        return False
    head, dialect = lines[:20], likeliest(lines[:_LINES], reading)
    first = next((at for at, line in enumerate(lines) if "\\" in line), 0)
    while first > len(head) and lines[first - 1].count('"') % 2:
        first -= 1
    lines = head + lines[max(first, len(head)) :][: 5 * _LINES]
    text = "".join(lines).encode()
    plain, escaped = _misfits(lines, dialect), _misfits(_rewritten(lines, reading.but(escape="backslash")), dialect)
    found = set(ESCAPE.findall(text))
    is_telling = found & {b'\\"', f"\\{dialect.separator}".encode()} or (rb"\N" in found and len(found) > 1)
    return escaped < plain or (escaped == plain and bool(is_telling) and b"\\" not in ESCAPE.sub(b"", text))


def _other_ways(lines: list[str]) -> Iterator[dict[str, Any]]:
    lines = [line.strip() for line in lines if line.strip()]
    is_lined_up = 2 * sum(bool(re.search("[ \xa0]{2}", line)) for line in lines) > len(lines)
    yield from [{"widths": "auto"}] if is_lined_up else []
    for sign in UNUSUAL_SEPARATORS:
        if 2 * sum(sign in line for line in lines) > len(lines) and not (sign == " " and is_lined_up):
            yield {"separator": sign}
            yield from [{"separator": sign, "quote": "'"}] if f"{sign}'" in lines[0] + lines[-1] else []


def _labels(lines: list[str], reading: Reading, settings: dict[str, Any]) -> list[str]:
    """Return the labels that the settings give, unless they would only cut up names or times."""
    reading = reading.but(**settings)
    rows = _rows(rewritten := _rewritten(lines, reading), likeliest(rewritten, reading))
    header = likely_header(rows)
    body = [row for row in rows[header.bottom + 1 :] if len(filled(row)) > 1] if header else []
    if not header or 2 * len(body) < sum(map(any, rows[header.bottom + 1 :])) or not body:
        return header.labels if header and reading.widths and not any(rows[header.bottom + 1 :]) else []
    width, profile = len(header.labels), Profile(body)
    is_even = 5 * sum(len(row) == width for row in body) >= 4 * len(body)
    if reading.separator not in (" ", ":"):
        return header.labels if is_even else []
    is_one_value = kind_of(reading.separator.join(body[0])) is Kind.TIME
    has_fields = (is_even and (width > 2 or profile.figures)) or (
        reading.separator == " " and width > 3 and len(profile.figures) > 1
    )
    is_labelled = all(header.labels[1:-1]) and (not header.is_doubtful or has_figure(header.labels))
    return header.labels if has_fields and is_labelled and not is_one_value else []


def _rewritten(lines: list[str], reading: Reading) -> list[str]:
    block = "".join([*lines, "\n"]).encode()
    return [*lines_of(plain_blocks(iter([(block, line_ends(block))]), "", reading, Tally()))][:-1] or lines


def _rows(lines: list[str], dialect: Dialect) -> list[list[str]]:
    return [record.cells for record in dialect.records(lines)]


def _misfits(lines: list[str], dialect: Dialect) -> int:
    """Count the rows that have an unusual width, or quotes that do not close."""
    records = [record for record in dialect.records(lines) if record.cells]
    widths = Counter(len(record.cells) for record in records if record.is_sound)
    return len(records) - max(widths.values(), default=0)
