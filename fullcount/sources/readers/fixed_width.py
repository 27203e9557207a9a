"""Lines whose fields have fixed places, rewritten with a separator between them."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate, chain, groupby, pairwise
from typing import Literal

import numpy as np

from fullcount.sources.readers.kinds import FIGURES, kind_of
from fullcount.sources.readers.rows import Blocks, Tally
from fullcount.sources.readers.text import line_ends

SEPARATOR = "\x1f"
_RULE = re.compile(r"[-=+ ]*[-=]{3}[-=+ ]*")
_WIDEST = 5000  # characters


def separated(blocks: Blocks, widths: Literal["auto"] | Sequence[int], tally: Tally) -> Blocks:
    first = next(blocks)
    divide = (
        _by_gaps(_lines(first[0].replace("\xa0".encode(), b" ")))
        if widths == "auto"
        else _at([0, *accumulate(widths)], is_gap=False)
    )
    for block, _ in chain([first], blocks):
        lines = _lines(block)
        rows = [divide(line) for line in lines]
        if tally.is_open_ended and _may_be_cut(lines, rows):
            rows[-1] = [lines[-1].strip()]  # with too few fields and no line end, it is damage
        block = "".join(SEPARATOR.join(row) + "\n" for row in rows).encode()
        yield block, line_ends(block)


def _may_be_cut(lines: list[str], rows: list[list[str]]) -> bool:
    """Say whether the last line ends before all the rows above it do."""
    above = [(len(line), row[-1]) for line, row in zip(lines[-20:-1], rows[-20:-1], strict=True) if any(row[1:])]
    is_shorter = len({length for length, _ in above}) == 1 and len(lines[-1]) < above[0][0]
    return is_shorter or (not rows[-1][-1] and all(last for _, last in above))


def _lines(block: bytes) -> list[str]:
    return ["" if _RULE.fullmatch(line) else line for line in block.decode().split("\n")[:-1]]


def _at(cuts: Sequence[int], *, is_gap: bool) -> Callable[[str], list[str]]:
    """A line with text in a gap, or past the last width, gets another number of fields, and so is no row."""
    spans = [slice(start, end) for start, end in pairwise([*cuts, None])]

    def divide(line: str) -> list[str]:
        if is_gap and any(line[cut : cut + 1].strip() for cut in cuts[1:]):
            return [line.strip()]
        cells = [line[span].strip() for span in spans]
        return cells if is_gap or cells[-1] else cells[:-1]

    return divide


def _by_gaps(lines: list[str]) -> Callable[[str], list[str]]:
    """Fields end where the header and all rows have a space, and each field has a label."""
    table = _table_among(lines)
    is_labelled, has_values = np.zeros((2, min(max(map(len, table), default=0), _WIDEST) + 2), bool)
    for number, line in enumerate(table):
        signs = np.frombuffer(line[:_WIDEST].encode("utf-32-le"), np.uint32) != ord(" ")
        (has_values if number else is_labelled)[1 : len(signs) + 1] |= signs
    fields = np.flatnonzero(np.diff(is_labelled | has_values)).reshape(-1, 2).tolist()

    def has(marks: np.ndarray, field: list[int]) -> bool:
        return bool(marks[field[0] + 1 : field[1] + 1].any())

    # One space inside a label or a value is no gap, and leaves a piece with only a label or only values.
    whole = fields[:1]
    for field in fields[1:]:
        is_piece = not all(has(marks, one) for marks in (is_labelled, has_values) for one in (whole[-1], field))
        is_index = not has(is_labelled, whole[-1]) and all(line[: whole[-1][1]].strip().isdigit() for line in table[1:])
        if is_piece and not is_index and field[0] - whole[-1][1] == 1:
            whole[-1] = [whole[-1][0], field[1]]
        else:
            whole.append(field)
    words = [line.split() for line in table]
    has_more_words = len({len(row) for row in words}) == 1 and len(words[0]) > len(whole)
    if has_more_words and (len(whole) == 1 or all(kind_of(word) in FIGURES for row in words[1:20] for word in row)):
        return lambda line: line.split() or [""]  # they are only spaced out
    return _at([0, *(start - 1 for start, _ in whole[1:])], is_gap=True)


def _table_among(lines: list[str]) -> list[str]:
    """Leave out the titles and notes at either end, which have no wide gap, or stand apart."""
    paragraphs = [list(group) for is_filled, group in groupby(lines, lambda line: bool(line.strip())) if is_filled]
    largest = max(paragraphs, key=len, default=[])
    before = paragraphs[: paragraphs.index(largest)] if largest else []
    if before and len(before[-1]) <= 2 and "  " in before[-1][-1].strip() and _has_figure(largest[0]):
        largest = [before[-1][-1], *largest]  # a rule or a blank line follows the header
    gapped = [at for at, line in enumerate(largest) if "  " in line.strip()]
    if not gapped:
        return largest
    start, end = gapped[0], gapped[-1] + 1
    while start and (_has_figure(largest[start]) or len(largest[start - 1]) == len(largest[start])):
        start -= 1
    while end < len(largest) and len(largest[end]) == len(largest[end - 1]):
        end += 1
    return largest[start:end]


def _has_figure(line: str) -> bool:
    return any(kind_of(word) in FIGURES for word in line.split())
