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
from fullcount.sources.readers.rows import Ambiguous, Cells, Rows, place
from fullcount.wording import quoted

TOTAL_LABEL = re.compile(
    r"(grand|sub|sous|overall)?totals?|sum|totalgénéral|totalgeneral|totalgeral|totale|(sub)?totaal|totalt|summa|suma"
    r"|(zwischen)?summe|(ins)?gesamt(summe|ergebnis)?|ergebnis|razem|celkem|yhteensä|toplam|итого|всего"
    r"|合計|合计|总计|總計|小計|小计|합계|소계"
)
_PART_OF_A_LABEL = (b"tota", b"sum", b"gesamt")  # spares plain English text the search
_SUBTOTAL = re.compile(r"(sub|sous)totaa?l[se]?|zwischensumme|小計|小计|소계")
_ALL = re.compile(r"(all|overall)\b", re.IGNORECASE)
_STATISTIC = re.compile(
    r"average|mean|avg|durchschnitt|mittelwert|moyenne|promedio|median|(min|max)(imum)?|count|stdd?(ev)?\.?"
)
_MOST_WORDS = 8
_FEWEST_ADDED = 4  # among fewer numbers, the last is often their sum by chance
_LABEL_COLUMNS, _MOST_CANDIDATES, _FIRST_ROWS = 4, 200, 5000
_ADDED_COLUMNS = 12
_FAIR_SIGNS, _SURE_SIGNS = 3, 6  # numbers that add up, beyond the first of each sum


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


def require_no_last_total(cells: Cells, rows: Rows, is_whole: bool) -> None:
    """`rows` is the last batch, and may be the whole table."""
    row = cells.last_row
    assert row
    first, *others = [cell.strip() for cell in row.cells if cell.strip()] or [""]
    words, last = words_in(row.cells), rows.table.num_rows - 1
    label = label_for([words])
    is_called_so = bool(TOTAL_LABEL.fullmatch(bare_label(first))) and any(map(has_digit, others))
    is_named = bool(label) or bool(_ALL.match(first))
    has_gap = last > 0 and any(kind_of(cell) is Kind.EMPTY for cell in row.cells)
    is_odd = has_gap and any(column.null_count == 1 and not column[last].is_valid for column in rows.table.columns)
    is_sum = False
    if is_whole and last > 0 and rows.lines[-1] == row.line:
        _require_no_statistics(cells, rows)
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
            raise _total_of_others(cells, marks[0], TotalRow(label=tuple(dict.fromkeys(found.values()))), is_proven)
        if (marks := _empty_among(values)) and _add_up(rows, marks, are_labelled=False):
            raise _total_of_others(cells, marks[0], TotalRow(without=name), True)


def require_no_named_sums(cells: Cells, rows: Rows, keeps_last: bool) -> None:
    """A total may be named for what it covers, as England is above its towns. Only the figures show it."""
    assert cells.whole
    count = rows.table.num_rows
    if not _FAIR_SIGNS < count <= _FIRST_ROWS or rows.faults or not words_in(cells.whole(0)):
        return
    numbers = _numbers(rows.table, _ADDED_COLUMNS)
    for order in (range(count), range(count)[::-1]):
        sums, signs = _leading_sums([column[:: order.step] for column in numbers])
        marks = sorted(order[at] for at in sums) if signs >= _FAIR_SIGNS else []
        labels = tuple(words_in(cells.whole(at)) for at in marks)
        if not labels or not all(labels) or (keeps_last and marks == [count - 1]):
            continue
        names = [{words_in(row), *filter(lambda cell: words_in([cell]), row)} for row in map(cells.whole, range(count))]
        others = set[str]().union(*(own for at, own in enumerate(names) if at not in marks))
        is_category = len(marks) > 1 and set.intersection(*(names[at] for at in marks)) - others
        if not is_category and others.isdisjoint(labels):
            is_proven = signs >= max(_SURE_SIGNS, count - 1)  # by one column alone, it may be a balance that is wanted
            raise _total_of_others(cells, marks[0], TotalRow(label=labels), is_proven)


class TableSums:
    """Follows the sheets or members of one file, of which one may be the sum of the others."""

    def __init__(self) -> None:
        self._sums: dict[str, list[float]] = {}

    def add(self, rows: Rows) -> None:
        self._sums[rows.file] = [column.sum() for column in _numbers(rows.table, _ADDED_COLUMNS)]

    def __len__(self) -> int:
        return len(self._sums)

    def require_no_total(self) -> None:
        numbers = [column for column in np.array([*self._sums.values()]).T if np.abs(column).max() >= 100]
        for at, file in enumerate(self._sums if len(self) <= _MOST_CANDIDATES else ()):
            if _is_sum([np.roll(column, -at) for column in numbers], 0, 1, len(self), 2):
                raise Ambiguous(
                    f"{file} looks like the total of the file's other tables, whose figures add up to its own. If it "
                    "is, leave it out with `sheets` or `members`; if it is data, set `keep_odd_rows: true`."
                )


def _leading_sums(numbers: list[np.ndarray]) -> tuple[list[int], int]:
    """Return rows that divide the whole table into groups, each the sum of its own, and how telling that is."""
    for column in numbers:
        if column.max() * 1.001 < 2 * column.min():  # as with a year or an id, none is the sum of two others
            continue
        running = np.cumsum(column)
        for first in (0, 1):  # below the total of all groups
            bounds = [first]
            while (at := bounds[-1]) < len(column) and column[at] > 0 and len(bounds) < _MOST_CANDIDATES:
                end = int(running.searchsorted(running[at] + column[at] * 1.001, "right"))
                if end <= at + 1 or abs(running[end - 1] - running[at] - column[at]) > column[at] / 1000:
                    break
                bounds.append(end)
            if bounds[-1] < len(column):
                continue
            groups = [*pairwise(bounds)]
            signs = sum(
                np.count_nonzero(one[at + 1 : end]) - 1
                for at, end in groups
                for one in numbers
                if _is_telling(one[at]) and _is_sum([one], at, at + 1, end, 2)
            )
            is_headed = not first or _is_sum([one[[0, *bounds[:-1]]] for one in numbers], 0, 1, len(bounds), 2)
            if signs and is_headed and all(_is_sum(numbers, at, at + 1, end, 1) for at, end in groups):
                return [*range(first), *bounds[:-1]], int(signs)
    return [], 0


def _require_no_statistics(cells: Cells, rows: Rows) -> None:
    """Hold last rows such as Min, Max and Mean. One alone may be a name, unless its figure is the rows' mean."""
    assert cells.whole
    end, labels = len(rows.lines), list[str]()
    while end > 1 and _STATISTIC.fullmatch(bare_label(words := words_in(cells.whole(end - 1)))) and words not in labels:
        end, labels = end - 1, [words, *labels]
    if not labels or _STATISTIC.fullmatch(bare_label(words_in(cells.whole(end - 1)))):
        return
    body = end - bool(label_for(cells.whole(end - 1)))
    is_proven = body > 1 and any(
        np.isclose(column[end:], usual(column[:body]), rtol=0.01).any()
        for column in _numbers(rows.table)
        for usual in ((np.mean, np.median, np.min, np.max) if len(labels) > 1 else (np.mean,))
    )
    if is_proven:
        advice = f"set `skip_rows: [{', '.join(labels)}]`"
        line = int(rows.lines[end])
        raise _doubt(rows.file, line, labels[0], "a summary of the others", advice, "skip_rows", tuple(labels), True)


def _total_of_others(cells: Cells, at: int, answer: TotalRow, is_proven: bool) -> Ambiguous:
    assert cells.whole
    row, labels = cells.whole(at), ", ".join(map(repr, answer.labels[:3]))
    advice = f"set `total_row: {{without: {answer.without}}}`" if answer.without else f"set `total_row: [{labels}]`"
    first, kind = words_in(row) or row[filled(row)[0]], "a total of other rows"
    return _doubt(
        cells.file, int(cells.lines[at]), first, kind, advice, "total_row", answer, is_proven, "keep_odd_rows"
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


def _numbers(table: pa.Table, most: int | None = None) -> list[np.ndarray]:
    def is_number(kind: pa.DataType) -> bool:
        return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))

    numeric = islice((at for at, kind in enumerate(table.schema.types) if is_number(kind)), most)
    columns = [table[at].to_numpy().astype(float) for at in numeric]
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
    return (5 if any(map(_is_telling, sums)) else 2) * len(sums) >= len(stated) > 0


def _is_telling(figure: float) -> bool:
    """Small counts add up by chance."""
    return bool(figure >= 100 or figure % 1)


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
