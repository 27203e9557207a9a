"""CSV and its relatives, read in blocks that end where a record does."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa

from fullcount.errors import DamagedInput
from fullcount.project.feed import Feed
from fullcount.sources.readers.arrays import bytes_of
from fullcount.sources.readers.arrow_csv import ArrowParser
from fullcount.sources.readers.dialect import Dialect, find_header, plain_blocks
from fullcount.sources.readers.escapes import shown, shown_in
from fullcount.sources.readers.header import Header
from fullcount.sources.readers.margins import Margins
from fullcount.sources.readers.ragged import Widths
from fullcount.sources.readers.rows import Blocks, Cells, Mask, Rejected, Tally, WholeRow, place
from fullcount.sources.readers.sieve import Sieve
from fullcount.sources.readers.splitting import Records, split
from fullcount.sources.readers.stray_quotes import escape_hint, misquoted, require_no_swallowed_rows, require_one_line
from fullcount.wording import counted, quoted


def read_delimited(blocks: Blocks, name: str, feed: Feed, tally: Tally, as_text: bool) -> Iterator[Cells]:
    blocks = plain_blocks(blocks, name, feed, tally)
    block, ends = next(blocks)
    dialect, header, height = find_header(block, ends, name, feed, tally)
    table = _Table(header, dialect, ArrowParser(header, dialect, feed, as_text), name, feed, tally)
    start = int(ends[height - 1]) if height else 0
    body = chain([(block[start:], ends[height:] - start)], blocks)
    yield from map(table.read, split(body, dialect, name, height + 1))
    table.margins.require_trailer()


class _Table:
    def __init__(
        self, header: Header, dialect: Dialect, parser: ArrowParser, name: str, feed: Feed, tally: Tally
    ) -> None:
        self._header, self._name, self._feed, self._tally = header, name, feed, tally
        self._parser = parser
        self._short_counts: set[int] = set()
        self.margins = Margins(header, name, feed, tally)
        aliases = [label for name, c in feed.columns.items() if c.aliases for label in (name, *c.aliases)]
        self._sieve = Sieve(header, dialect, self.margins, aliases, tally)

    def read(self, records: Records) -> Cells:
        self._tally.records += len(records.ends)
        is_data, is_blank = self._sieve.data_among(records)
        causes = {at: cause for at, cause in misquoted(records).items() if is_data[at]}
        broken = np.array(list(causes), np.int64)
        require_one_line(records, broken, self._name)
        require_no_swallowed_rows(records, self._header, self._name, self._feed)
        last = int(np.flatnonzero(is_data)[-1]) if is_data.any() else None
        is_data[broken] = False

        data = records.data if is_data.all() else bytes_of(records.texts.filter(is_data))
        raw = self._parse(data, len(self._header.labels))
        if raw is None:
            widths = Widths(records, self._header, is_data, self._feed.short_rows)
            self._doubt_open_end(widths, is_data)
            ragged = np.flatnonzero(widths.is_ragged)
            require_one_line(records, ragged, self._name)
            for record, count in zip(ragged.tolist(), widths.counts[ragged].tolist(), strict=True):
                hint = escape_hint(records, record) or ("" if record else self._hint_for_first(widths, is_data))
                causes[record] = f"has {counted(count, 'field')}, not {self._header.width}{hint}"
            is_data &= ~widths.is_ragged
            raw = self._parse(data := widths.evened(is_data), self._header.width)
        if raw is None or raw.num_rows != np.count_nonzero(is_data):
            raise DamagedInput(f"{self._name} cannot be divided into rows after line {records.lines[0]:,}.")
        if self._tally.is_open_ended and (cause := causes.get(len(records.ends) - 1)):
            raise DamagedInput(
                f"{place(self._name, records.lines[-1])} {cause} and no line end, so the file was cut short. "
                "Ask for it again; or, if that line is a footnote, set `footnotes`."
            )
        rejected = [
            Rejected(int(records.lines[at]), causes[at], shown(records.text(at).decode())) for at in sorted(causes)
        ]
        kept = np.flatnonzero(is_data)
        last_field = len(records.cells(last)) - 1 if self._tally.is_open_ended and last == len(is_data) - 1 else None
        return Cells(
            shown_in(raw) if records.dialect.is_escaped else raw,
            records.lines[kept],
            self._name,
            rejected=rejected,
            totals=self.margins.take_totals(),
            last_row=None if last is None else WholeRow(int(records.lines[last]), records.cells(last), {}),
            whole=lambda row: records.cells(kept[row]),
            after_blank=np.flatnonzero(np.diff(np.cumsum(is_blank)[kept], prepend=0)).tolist()
            if is_blank.any()
            else (),
            labels=self._header.labels,
            open_column=next((name for name, at in self._header.positions.items() if at == last_field), None),
            presumes_point=self._parser.presumes_point,
            read_with_point=self._parser.read_with_point(raw, data),
        )

    def _hint_for_first(self, widths: Widths, is_data: Mask) -> str:
        """Name the settings for a record that heads a file, and for rows that have names, as R writes them."""
        if self._tally.records > len(is_data) + len(self._header.titles) or self._feed.bad_rows:
            return ""
        if self._feed.header_line == 0:
            return "; if it is not data, list its first field under `skip_rows`"
        if len(is_data) > 1 and (widths.counts[is_data] == self._header.width + 1).all():
            label = quoted(self._header.labels[0])
            return f"; if the first column has no label, set `header_line: 0` and `skip_rows: [{label}]`"
        return ""

    def _doubt_open_end(self, widths: Widths, is_data: Mask) -> None:
        """A short last row with no line end cannot be told from a cut, unless an earlier row is just as short."""
        self._short_counts.update(np.unique(widths.counts[:-1][is_data[:-1]]).tolist())
        if self._tally.is_open_ended and is_data[-1] and widths.counts[-1] < self._header.width:
            widths.is_ragged[-1] |= widths.counts[-1] not in self._short_counts

    def _parse(self, data: bytes, width: int) -> pa.Table | None:
        if not data:
            return pa.table(dict.fromkeys(self._header.positions, pa.array([], pa.string())))
        # Arrow drops a byte order mark that starts its input, and skips empty lines.
        return self._parser.parse(b"\n" + data if data[0] == 0xEF else data, width)
