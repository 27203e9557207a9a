"""Quotes that do not enclose a field, and so swallow rows or garble a value."""

import re

import numpy as np

from fullcount.errors import DamagedInput
from fullcount.project.feed import Feed
from fullcount.sources.readers.header import Header
from fullcount.sources.readers.rows import Numbers, place
from fullcount.sources.readers.splitting import Records, within
from fullcount.sources.readers.text import offsets_of


def misquoted(records: Records) -> dict[int, str]:
    """Return the records in which text follows a closing quote, or runs into an opening one, with the cause."""
    if not records.has_loose_quotes:
        return {}
    separator, quote = records.dialect.separator, records.dialect.quote
    after = records.codes[records.closes + 1]
    followed = np.unique(records.holding(records.closes[(after != ord(separator)) & (after != ord("\n"))]))
    causes = {at: f"has text after a closing quote{escape_hint(records, at)}" for at in followed.tolist()}
    # An inch mark is followed by a space or a separator, and two in one field pair up there.
    pattern = r'(?<![^S\n])[^S\n"]++"[^S\s"](?:[^S\n"]|"")*+S(?!")[^\n"]*+(?:""[^\n"]*+)*+"(?<!S")(?=[S\n])'
    pattern = pattern.replace("S", f"\\x{ord(separator):02x}").replace('"', quote)
    starts = np.array([match.start() for match in re.finditer(pattern.encode(), records.data)], np.int64)
    for at in records.holding(starts[~within(starts, records.opens, records.closes)]).tolist():
        causes.setdefault(at, f"lacks a separator before a quoted field{escape_hint(records, at)}")
    return causes


def escape_hint(records: Records, record: int) -> str:
    signs = (f"\\{sign}".encode() for sign in (records.dialect.quote, records.dialect.separator) if sign)
    is_likely = not records.dialect.is_escaped and any(sign in records.text(record) for sign in signs)
    return "; if its backslashes are escapes, set `escape: backslash`" if is_likely else ""


def require_one_line(records: Records, broken: Numbers, name: str) -> None:
    """A broken record of several lines may be several rows, so it cannot be set aside as one."""
    if len(records.breaks) and len(tall := np.intersect1d(broken, records.holding(records.breaks))):
        advice = f"Ask for the file again{escape_hint(records, int(tall[0]))}."
        raise _swallowed(records, int(tall[0]), name, f"and the fields do not fit the header. {advice}")


def require_no_swallowed_rows(records: Records, header: Header, name: str, feed: Feed) -> None:
    """Hold a record whose first line, last line and most others each have the separators of a whole row."""
    if not len(records.breaks):
        return
    span_of_break = np.searchsorted(records.opens, records.breaks - 1) - 1
    is_tall = np.zeros(len(records.opens), bool)
    is_tall[span_of_break] = True
    found = offsets_of(records.data, records.dialect.separator)
    in_tall = found[within(found, records.opens[is_tall], records.closes[is_tall])]
    if not len(in_tall) and header.width > 1:
        return
    separators = np.sort(np.concatenate((records.separators, in_tall)), kind="stable")
    ends = np.sort(np.concatenate((records.ends, records.breaks)), kind="stable")
    fields = np.diff(np.searchsorted(separators, ends), prepend=0) + 1
    usual = np.diff(np.searchsorted(records.separators, records.ends), prepend=0) + 1
    owner, is_filled = records.holding(ends - 1), np.diff(ends, prepend=0) > 1
    is_whole = (fields >= header.width) & (fields <= np.maximum(usual[owner], len(header.labels))) & is_filled
    last_lines = np.searchsorted(ends, records.ends)
    first_lines = np.concatenate(([0], last_lines[:-1] + 1))
    is_suspect = is_whole[first_lines] & is_whole[last_lines]
    is_suspect &= 2 * np.bincount(owner, is_whole) > np.bincount(owner, is_filled)

    opens = records.opens[is_tall]
    record = records.holding(opens)
    position = np.searchsorted(records.separators, opens) - np.searchsorted(records.separators, records.starts[record])
    allowed = [at for column, at in header.positions.items() if feed.columns[column].multiline]
    if len(strays := np.flatnonzero(is_suspect[record] & ~np.isin(position, allowed))):
        label = "".join(header.labels[position[strays[0]] :][:1]).strip()
        raise _swallowed(
            records,
            int(record[strays[0]]),
            name,
            "each like a whole row, so it probably swallowed rows. Ask for the file again; or, if "
            f"{label or 'the field'} really holds such text, declare that column with `multiline: true`.",
        )


def _swallowed(records: Records, record: int, name: str, ending: str) -> DamagedInput:
    height = records.text(record).count(b"\n") + 1
    return DamagedInput(f"{place(name, records.lines[record])}: a quote runs over {height:,} lines, {ending}")
