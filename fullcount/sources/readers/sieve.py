"""Pick out the few records of a delimited file that may not be data, so that only they are read in Python."""

import re
from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from fullcount.project.columns import folded
from fullcount.sources.readers.arrays import as_mask
from fullcount.sources.readers.dialect import RULE, Dialect
from fullcount.sources.readers.header import Header
from fullcount.sources.readers.margins import Margins
from fullcount.sources.readers.rows import Mask, Tally
from fullcount.sources.readers.splitting import Records

_MOST_LABELS_SOUGHT = 40
_LETTERS_SOUGHT = 4
_MANY = 100


class Sieve:
    def __init__(self, header: Header, dialect: Dialect, margins: Margins, aliases: list[str], tally: Tally) -> None:
        self._margins, self._tally, self._title_lines = margins, tally, len(header.titles)
        written = tuple(label for row in header.rows or [header.labels] for label in row[:_MOST_LABELS_SOUGHT])
        is_wide = sum(bool(label.strip()) for label in written) > 1 and not header.rows
        labels = (*written, *aliases[:_MOST_LABELS_SOUGHT])
        self._blank, self._marginal, self._may_be_blank, self._may_be_marginal = _meshes(
            labels, is_wide, header.width == 1, dialect, tuple(margins.beginnings)
        )

    def data_among(self, records: Records) -> tuple[Mask, Mask]:
        """Return also which records are blank."""
        initials = records.codes[records.starts]
        is_blank = _matching(records, self._may_be_blank[initials], self._blank)
        is_data = ~is_blank
        if blanks := len(is_data) - int(np.count_nonzero(is_data)):
            self._tally.skipped["blank"] += blanks
        is_suspect = _matching(records, is_data & self._may_be_marginal[initials], self._marginal)
        self._drop_copies_of_header(records, is_data, is_suspect)
        position, count = 0, len(is_data)
        for suspect in [*np.flatnonzero(is_suspect).tolist(), count]:
            while position <= suspect and position < count:
                at = position if self._margins.wants_every_row else suspect
                if at < count and is_data[at]:
                    is_data[at] = not self._margins.skips(records.cells(at), int(records.lines[at]))
                    if self._margins.header_line == records.lines[at]:
                        self._drop_titles(records, is_data, at)
                position = at + 1
        return is_data, is_blank

    def _drop_copies_of_header(self, records: Records, is_data: Mask, is_suspect: Mask) -> None:
        """A file that is mostly its header again would be slow to go through in Python."""
        if self._title_lines or np.count_nonzero(is_suspect) < _MANY:
            return
        suspects = records.texts.filter(is_suspect)
        for text in suspects.unique()[:_MANY]:
            if self._margins.is_only_header(records.dialect.cells(text.as_buffer().to_pybytes()[:-1])):
                copies = as_mask(pc.equal(records.texts, text))
                self._tally.skipped["repeated header"] += int(np.count_nonzero(copies))
                is_data[copies] = is_suspect[copies] = False

    def _drop_titles(self, records: Records, is_data: Mask, header: int) -> None:
        for at in reversed(range(max(header - self._title_lines, 0), header)):
            if is_data[at] and not self._margins.skips_title(records.cells(at)):
                break
            is_data[at] = False


@lru_cache(maxsize=8)
def _meshes(
    written: tuple[str, ...], is_wide: bool, is_one_column: bool, dialect: Dialect, beginnings: tuple[str, ...]
) -> tuple[str, str, Mask, Mask]:
    """Return the patterns of blank records and of other suspects, and the bytes with which each may start."""
    separator, quote = re.escape(dialect.separator), dialect.quote
    # In a single column, a quoted empty field is how a row with no value is written.
    empty_field = f"{quote} *{quote} *" if quote and not is_one_column else ""
    blank = rf"^[\s{separator}]*(?:{empty_field}(?:{separator}[\s{separator}]*|\n))*$"
    is_ruled = dialect.separator == "|" and not is_one_column
    blank += f"|^{RULE}" if is_ruled else ""
    # A header, in whatever order, starts with two of its labels.
    labels = [label.strip(" \t\n_-\ufeff\u200b").lower() for label in written]
    starts = {re.split(r"""[\s_"'-]""", label)[0][:_LETTERS_SOUGHT] for label in labels if label}
    label = rf"[\s{separator}\"'_\x{{feff}}\x{{200b}}-]*(?:{'|'.join(map(re.escape, sorted(starts)))})"
    again = rf"{label}(?s:.*){separator}{label}" if is_wide else label
    declared = [rf"[\s{separator}\"']*{beginning}" for beginning in beginnings]

    # Most files start their rows with a byte that rules both out.
    may_be_blank, may_be_marginal = np.zeros(256, bool), np.ones(256, bool)
    may_be_blank[list(f" \t\n{dialect.separator}{quote}{'+-' * is_ruled}".encode())] = True
    if not declared:
        initials = "".join(folded(label)[:1] for label in labels)
        may_be_marginal[:128] = may_be_blank[:128]
        may_be_marginal[list(f"_-{initials}{initials.upper()}".encode())] = True
    return blank, f"(?i)^(?:{'|'.join([again, *declared])})", may_be_blank, may_be_marginal


def _matching(records: Records, among: Mask, pattern: str) -> Mask:
    found = np.zeros(len(among), bool)
    if among.any():
        texts = records.texts if among.all() else records.texts.filter(among)
        found[among] = as_mask(pc.match_substring_regex(texts, pattern))
    return found
