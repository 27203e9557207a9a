"""Notice a total, a footnote or a trailer that was not declared, and would be loaded as a row."""

import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.sources.readers.arrays import as_mask
from fullcount.sources.readers.margins import bare_label
from fullcount.sources.readers.rows import Ambiguous, Rows, WholeRow, place
from fullcount.wording import quoted

TOTAL_LABEL = re.compile(
    r"(grand|sub|overall)?totals?|sum|totalgénéral|totalgeneral|totalgeral|totale|totaal|totalt|summe|summa|suma"
    r"|(ins)?gesamt(summe|ergebnis)?|razem|celkem|yhteensä|toplam|итого|всего|合計|合计|总计|總計|합계"
)
FOOTNOTE = re.compile(
    r"(sources?|notes?|quelle|fuente|fonte|bron|nota) ?:|[*©†]+ ?\w+ \w|(generated|exported|printed) (on|at|by)\b"
    r"|end of (file|report)|\(?\d+ (rows?|records?)\b",
    re.IGNORECASE,
)
_TRAILER_LABEL = re.compile(r"trailer|trl|eof|(row|record)count|total(rows|records)")
_SENTENCE = 5  # words
_FEWEST_ADDED = 4  # among fewer numbers, the last is often their sum by chance


def require_data(row: WholeRow, rows: Rows, is_whole: bool) -> None:
    """`rows` is the last batch, which ends with the row, and may be the whole table."""
    table, file = rows.table, rows.file
    first, *others = [cell.strip() for cell in row.cells if cell.strip()] or [""]
    has_figure = any(re.search(r"\d", cell) for cell in others)
    if has_figure and _TRAILER_LABEL.fullmatch(bare_label(first)):
        kind, setting = "a trailer", "trailer"
    elif not others and len(row.cells) > 1 and (FOOTNOTE.match(first) or _is_remark(first, rows)):
        kind, setting = "a footnote", "footnotes"
    elif (has_figure and TOTAL_LABEL.fullmatch(bare_label(first))) or (is_whole and _adds_up(first, table)):
        kind, setting = "a total", "total_row"
    else:
        return
    # In statistics, Total is often one category among others, and then it recurs.
    texts = (column for column in table.columns if pa.types.is_string(column.type))
    if all((pc.sum(pc.equal(column, first)).as_py() or 0) < 3 for column in texts):
        raise Ambiguous(
            f"{place(file, row.line)}: the last row, which starts with {quoted(first)}, looks like {kind}. "
            f"If it is one, set `{setting}`; if it is data, set `keep_last_row: true`.",
            setting,
        )


def _is_remark(text: str, rows: Rows) -> bool:
    """Say whether lone cells end a table that has no other: as a sentence, or as words after its only blank line."""
    words = len(text.split())
    if words < 2 or not len(rows.lines):
        return False
    is_full = sum(as_mask(column.is_valid()).astype(int) for column in rows.table.columns) > np.ones(1)
    body = int(np.count_nonzero(is_full))
    if body < 2 or body == len(is_full) or not is_full[:body].all():
        return False
    is_tall = any("\n" in str(value) for value in rows.table.slice(body - 1, 1).to_pylist()[0].values())
    gaps = np.flatnonzero(np.diff(rows.lines[: body + 1]) > 1)
    return (gaps.tolist() == [body - 1] and not is_tall) or (words >= _SENTENCE and text.endswith("."))


def _adds_up(first: str, table: pa.Table) -> bool:
    """Say whether a number is the sum of those above it, in a row that lacks what all others have."""
    above = table.num_rows - 1
    is_odd = any(column.null_count == 1 and not column[above].is_valid for column in table.columns if above > 0)
    words = [bare_label(word) for word in first.split()] or [""]
    is_named = words[0] in ("all", "overall") or any(map(TOTAL_LABEL.fullmatch, (words[0], words[-1])))
    fewest = 2 if is_named else _FEWEST_ADDED
    if above < fewest or not (is_odd or is_named):
        return False
    for column in table.columns:
        is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        if (is_number or pa.types.is_decimal(column.type)) and column[above].is_valid:
            numbers = column.cast(pa.float64(), safe=False).drop_null().to_numpy()
            parts = numbers[:-1]
            if (parts > 0).sum() >= fewest and math.isclose(numbers[-1], sum(parts.tolist())):
                return True
    return False
