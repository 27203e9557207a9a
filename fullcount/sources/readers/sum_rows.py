"""Notice totals and subtotals that were not declared, and would be counted twice as rows."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.project.reading import TotalRow
from fullcount.sources.readers.arrays import as_mask, bytes_of, in_one_piece
from fullcount.sources.readers.kinds import Kind, Row, filled, has_digit, kind_of, words_in
from fullcount.sources.readers.margins import bare_label
from fullcount.sources.readers.rows import Ambiguous, Cells, Rows, WholeRow, place
from fullcount.wording import quoted

TOTAL_LABEL = re.compile(
    r"(grand|sub|sous|overall)?totals?|sum|totalgénéral|totalgeneral|totalgeral|totale|(sub)?totaal|totalt|summa|suma"
    r"|(zwischen)?summe|(ins)?gesamt(summe|ergebnis)?|ergebnis|razem|celkem|yhteensä|toplam|итого|всего"
    r"|合計|合计|总计|總計|小計|小计|합계|소계"
)
_PART_OF_A_LABEL = (b"tota", b"sum", b"gesamt")  # spares plain English text the search
_SUBTOTAL = re.compile(r"(sub|sous)totaa?l[se]?|zwischensumme|小計|小计|소계")
_ALL = re.compile(r"(all|overall)\b", re.IGNORECASE)
_MEAN_LABEL = re.compile(r"average|mean|avg|durchschnitt|mittelwert|moyenne|promedio")
_MOST_WORDS = 8
_FEWEST_ADDED = 4  # among fewer numbers, the last is often their sum by chance
_LABEL_COLUMNS, _MOST_CANDIDATES, _FIRST_ROWS = 4, 200, 5000


def label_for(row: Row) -> str | None:
    """Return how `total_row` would know the row, if its words call it a total."""
    text = words_in(row)
    if TOTAL_LABEL.fullmatch(bare_label(text)):
        return text.rstrip("*†")
    words = text.split() if len(text.split()) <= _MOST_WORDS else []
    at = next((at for at, word in enumerate(words) if TOTAL_LABEL.fullmatch(bare_label(word))), None)
    if at is None:
        return None
    return f"{'* ' if at else ''}{words[at].rstrip(':.*†')}{' *' if at < len(words) - 1 else ''}"


def require_no_last_total(row: WholeRow, rows: Rows, is_whole: bool) -> None:
    """`rows` is the last batch, which ends with the row, and may be the whole table."""
    first, *others = [cell.strip() for cell in row.cells if cell.strip()] or [""]
    words, last = words_in(row.cells), rows.table.num_rows - 1
    label = label_for([words])
    is_called_so = bool(TOTAL_LABEL.fullmatch(bare_label(first))) and any(map(has_digit, others))
    is_named = bool(label) or bool(_ALL.match(first))
    has_gap = last > 0 and any(kind_of(cell) is Kind.EMPTY for cell in row.cells)
    is_odd = has_gap and any(column.null_count == 1 and not column[last].is_valid for column in rows.table.columns)
    is_sum = False
    if is_whole and last > 0 and rows.lines[-1] == row.line:
        if _MEAN_LABEL.fullmatch(bare_label(words)) and _is_mean(_numbers(rows.table)):
            raise _doubt(rows.file, row.line, first, "a mean", "list it under `skip_rows`", "skip_rows", (first,), True)
        is_sum = (is_odd or is_named) and _is_sum(_numbers(rows.table), last, 0, last, 2 if is_named else _FEWEST_ADDED)
    # In statistics, Total is often one category among others, and then it recurs.
    texts = (column for column in rows.table.columns if pa.types.is_string(column.type))
    if (is_called_so or is_sum) and all((pc.sum(pc.equal(column, first)).as_py() or 0) < 3 for column in texts):
        answer = TotalRow(label=(first if is_called_so else label or words,))
        raise _doubt(rows.file, row.line, first, "a total", "set `total_row`", "total_row", answer, is_sum)


def require_no_subtotals(cells: Cells, rows: Rows) -> None:
    """Look in a table's first batch for rows that add up those before or after them."""
    assert cells.whole
    count = rows.table.num_rows
    texts = [(name, in_one_piece(rows.raw[name])) for name in islice(_label_columns(rows), _LABEL_COLUMNS)]
    letters = b"".join(bytes_of(values[:_FIRST_ROWS]) for _, values in texts).lower()
    is_called = not letters.isascii() or any(part in letters for part in _PART_OF_A_LABEL)
    for name, values in texts:
        called = _called_totals(values) if is_called else ()
        found = {at: label for at in called if (label := label_for(cells.whole(at)))}
        if name == texts[0][0] and _ALL.match(values[0].as_py() or "") and not found:
            found = {0: words_in(cells.whole(0))}
        marks = [] if [*found] == [count - 1] else [*found]  # the last row has a check of its own
        is_proven = bool(marks) and _add_up(rows, marks, are_labelled=True) and not _is_category(values, marks, cells)
        if is_proven or any(_SUBTOTAL.fullmatch(bare_label(found[at])) for at in marks):
            answer = TotalRow(label=tuple(dict.fromkeys(found.values())))
            advice = f"set `total_row: [{', '.join(map(repr, answer.labels[:3]))}]`"
        elif is_proven := bool(marks := _empty_among(values)) and _add_up(rows, marks, are_labelled=False):
            answer, advice = TotalRow(without=name), f"set `total_row: {{without: {name}}}`"
        else:
            continue
        row, line = cells.whole(marks[0]), int(rows.lines[marks[0]])
        first = words_in(row) or row[filled(row)[0]]
        raise _doubt(
            rows.file, line, first, "a total of other rows", advice, "total_row", answer, is_proven, "keep_odd_rows"
        )


def _label_columns(rows: Rows) -> Iterator[str]:
    schema, text = rows.raw.schema, pa.string()
    return (name for name, kind in zip(schema.names, schema.types, strict=True) if kind == text)


def _called_totals(values: pa.Array) -> list[int]:
    pattern = rf"(?i)(^|\s)({TOTAL_LABEL.pattern}|sub-total|sous-total)([\s:.*]|$)"
    return [*map(int, np.flatnonzero(as_mask(pc.match_substring_regex(values, pattern)))[:_MOST_CANDIDATES])]


def _empty_among(values: pa.Array) -> list[int]:
    """Return the rows with no value, if there are other rows between them, as there are between subtotals."""
    if not 2 <= values.null_count <= len(values) / 2:
        return []
    bits = np.unpackbits(np.frombuffer(values.buffers()[0], np.uint8), bitorder="little")[values.offset :]
    marks: list[int] = np.flatnonzero(bits[: len(values)] == 0)[:_MOST_CANDIDATES].tolist()
    return marks if 3 * sum(b == a + 1 for a, b in pairwise(marks)) <= len(marks) else []


def _add_up(rows: Rows, marks: list[int], *, are_labelled: bool) -> bool:
    """Say whether enough of the first marked rows are sums of the rows before them, or of those after them."""
    bounds = [-1, *marks[:6], marks[6] if len(marks) > 6 else rows.table.num_rows]
    numbers = _numbers(rows.table.slice(0, bounds[-1]))
    spans = list(zip(bounds, bounds[1:], bounds[2:], strict=False))
    if not are_labelled:  # with no label to go by, small counts would add up by chance
        numbers = [column for column in numbers if np.abs(column[marks[:2]]).min() >= 10]
    before = sum(_is_sum(numbers, at, start + 1, at, 2) for start, at, _ in spans)
    after = sum(_is_sum(numbers, at, at + 1, end, 2) for _, at, end in spans)
    return max(before, after) >= (max(1, len(spans) / 3) if are_labelled else max(2, len(spans) / 2))


def _is_category(values: pa.Array, marks: list[int], cells: Cells) -> bool:
    """Total may be one value among others that each group has, in rows as full as theirs."""
    assert cells.whole
    step = marks[1] - marks[0] if len(marks) > 1 else 0
    label, groups = bare_label(values[marks[0]].as_py()), values[: 2 * step].to_pylist()
    is_full = len(filled(cells.whole(marks[0]))) >= len(filled(cells.whole(marks[0] + 1)))
    is_plain = TOTAL_LABEL.fullmatch(label) and not _SUBTOTAL.fullmatch(label)
    return bool(is_plain and step and is_full) and groups[:step] == groups[step:]


def _numbers(table: pa.Table) -> list[np.ndarray]:
    def is_number(kind: pa.DataType) -> bool:
        return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))

    columns = [column.to_numpy().astype(float) for column in table.columns if is_number(column.type)]
    return [np.where(np.isfinite(column), column, 0) for column in columns]


def _is_sum(numbers: Sequence[np.ndarray], at: int, start: int, end: int, fewest: int) -> bool:
    """The rows may have been rounded after they were added up. Some columns may hold rates, but not nearly all."""
    stated = [column for column in numbers if column[at] and (at != 2 or column[:4].tolist() != [1, 2, 3, 4])]
    sums = []
    for column in stated:
        parts, size = column[start:end], abs(column[at])
        slack = min(0.005 * (end - start) ** 0.5 * bool(size % 1), size / 1000) + size * 1e-9
        if abs(column[at] - parts.sum()) <= slack and np.count_nonzero(parts) >= fewest:
            sums.append(size)
    is_telling = any(size >= 100 or size % 1 for size in sums)  # small counts add up by chance
    return (5 if is_telling else 2) * len(sums) >= len(stated) > 0


def _is_mean(numbers: Sequence[np.ndarray]) -> bool:
    return any(len(column) > 2 and abs(column[-1] - column[:-1].mean()) <= abs(column[-1]) / 100 for column in numbers)


def _doubt(
    file: str,
    line: int,
    first: str,
    kind: str,
    advice: str,
    setting: str,
    answer: object,
    is_proven: bool,
    otherwise: str = "keep_last_row",
) -> Ambiguous:
    finding = f"{place(file, line)}: the row {quoted(first)} looks like {kind}."
    message = f"{finding} If it is one, {advice}; if it is data, set `{otherwise}: true`."
    return Ambiguous(message, setting, answer, is_proven=is_proven)
