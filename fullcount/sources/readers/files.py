"""The way in: read one delivered file, whatever its format."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from fullcount.errors import DamagedInput
from fullcount.project.feed import Feed
from fullcount.sources.readers.containers import contents
from fullcount.sources.readers.delimited import read_delimited
from fullcount.sources.readers.json_records import is_json
from fullcount.sources.readers.odd_rows import OddRows
from fullcount.sources.readers.rows import Cells, Rows, Tally, place
from fullcount.sources.readers.text import text_blocks
from fullcount.sources.readers.totals import Totals
from fullcount.sources.readers.values import Converter
from fullcount.wording import quoted

_PAGE_EDGE = re.compile(r"^\s*<(!doctype html|html)|</html>\s*$", re.IGNORECASE)


def read_file(path: Path, feed: Feed, tally: Tally) -> Iterator[Rows]:
    """Yield the file's rows and fill in the tally. Raise BadInput if it cannot be read to its end.

    The feed's `columns` and `timezone` must be filled in. Even a file with no rows yields a batch.
    """
    converter = Converter(feed.columns, feed, lambda: _cells(path, feed, Tally(), as_text=True))
    totals, odd_rows, cells = Totals(feed, converter, tally), OddRows(feed), None
    for cells in _cells(path, feed, tally):
        _require_no_error_page(cells)
        rows = converter.convert(cells)
        _require_whole_last_value(cells, rows)
        rows = odd_rows.add(cells, rows)
        totals.add(cells, rows)
        yield rows
    odd_rows.end_file()
    totals.end_table()
    if cells is None:
        yield converter.convert(Cells(pa.table({}), np.empty(0, np.int64), path.name))
    elif feed.total_row and feed.total_row.required and not tally.skipped["total"]:
        raise DamagedInput(
            f"{path.name} lacks the `total_row` that is declared, so its end was probably cut off. "
            "Ask for the file again; or, if only some files have a total, add `required: false` to it."
        )


def _require_no_error_page(cells: Cells) -> None:
    """A server that fails halfway appends its page. As a few bad rows, that could pass into the quarantine."""
    suspects = [(record.line, record.text) for record in cells.rejected]
    if cells.last_row and len(cells.last_row.cells) == 1:
        suspects.append((cells.last_row.line, cells.last_row.cells[0]))
    for line, text in suspects:
        if _PAGE_EDGE.search(text):
            raise DamagedInput(
                f"{place(cells.file, line)} is part of a web page, so the download probably broke off. "
                "Ask for the file again."
            )


def _require_whole_last_value(cells: Cells, rows: Rows) -> None:
    for fault in rows.faults:
        if fault.column == cells.open_column and fault.rows[-1] == len(rows.lines) - 1:
            raise DamagedInput(
                f"{place(rows.file, rows.lines[-1])}, column {fault.column}: {quoted(rows.raw[fault.column][-1])} "
                f"{fault.cause}, and no line end follows, so the file may be cut short. Ask for it again."
            )


def _cells(path: Path, feed: Feed, tally: Tally, as_text: bool = False) -> Iterator[Cells]:
    """Each format's library is imported only when a file needs it."""
    for name, stream, kind in contents(path, feed, tally):
        if kind == "excel":
            from fullcount.sources.readers.excel import read_excel

            yield from read_excel(stream, name, feed, tally)
        elif kind == "parquet":
            from fullcount.sources.readers.parquet_files import read_parquet

            yield from read_parquet(stream, name, feed, tally)
        else:
            blocks = text_blocks(stream, name, feed.encoding, tally)
            first = next(blocks)
            if is_json(name, first[0]):
                from fullcount.sources.readers.json_lines import read_json

                yield from read_json(chain([first], blocks), name, feed, tally)
            else:
                yield from read_delimited(chain([first], blocks), name, feed, tally, as_text)
