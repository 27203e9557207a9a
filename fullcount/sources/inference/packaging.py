"""How a feed's files are packed and written: the settings that are needed before any of them can be read."""

import glob
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

from fullcount.errors import BadInput
from fullcount.project.columns import folded
from fullcount.project.reading import Reading
from fullcount.sources.inference.encoding import encoding_of
from fullcount.sources.inference.folder import may_be_table
from fullcount.sources.inference.samples import sample_of, sample_or_none
from fullcount.sources.readers.preview import text_sample
from fullcount.sources.readers.rows import Ambiguous

_UNUSUAL_SEPARATORS = "^~#\x01\x1f "
_TRIES = 3


def reading_of(files: Sequence[Path], feed: str, encoding: str | None) -> Reading:
    reading = Reading()
    if all(map(_has_many_members, newest := files[-_TRIES:])):
        reading = reading.but(members=_members(newest[-1], feed))
    reading = Reading(members=reading.members, encoding=encoding or encoding_of(files, reading))
    if _have_no_header(newest, reading):
        return reading.but(header_line=0)
    dialects = [_unusual_dialect(file, reading) for file in newest]
    return reading.but(**dialects[0]) if all(dialect == dialects[0] for dialect in dialects) else reading


def _has_many_members(file: Path) -> bool:
    try:
        text_sample(file, 1)
    except (BadInput, OSError) as error:
        return isinstance(error, Ambiguous) and zipfile.is_zipfile(file)
    return False


def _have_no_header(files: Sequence[Path], reading: Reading) -> bool:
    """Labels would be the same in each file, and one file alone cannot show that."""
    firsts = set()
    for file in files:
        try:
            sample_of(file, reading)
        except (BadInput, OSError) as error:
            is_data = isinstance(error, Ambiguous) and error.setting == "header_line"
            bare = sample_or_none(file, reading.but(header_line=0)) if is_data else None
            if bare and len(bare.table.rows[0]) == len(bare.table.rows[len(bare.table.rows) // 2]):
                firsts.add(bare.rows[0])
    return len(firsts) == len(files) > 1


def _members(file: Path, feed: str) -> tuple[str, ...]:
    """Take the member that is named for the feed, or else the largest, and all that have its labels."""
    with zipfile.ZipFile(file) as archive:
        sizes = {one.filename: one.file_size for one in archive.infolist() if one.file_size}
    names = [name for name in sizes if may_be_table(name) and not re.search(r"(^|/)(\.|__MACOSX)", name)]
    layouts = {}
    for name in names:
        # Any bytes are Latin-1, and labels need only be compared.
        if sample := sample_or_none(file, Reading(members=(glob.escape(name),), encoding="latin-1")):
            layouts[name] = sample.labels
    lead = max(layouts, key=lambda name: (folded(feed) in folded(name), sizes[name]), default=None)
    wanted = [name for name in layouts if lead and layouts[name] == layouts[lead]]
    return tuple(sorted({re.sub(r"\d+([-_.]\d+)*", "*", glob.escape(name)) for name in wanted}))


def _unusual_dialect(file: Path, reading: Reading) -> dict[str, str]:
    """Return the separator or quote, where the reader would not find it by itself."""
    plain = sample_or_none(file, reading.but(quote="none"))
    if not plain or not plain.table.separator or not plain.rows:
        return {}
    if len(plain.labels) > 1:
        if all(len(label) > 2 and label[0] == label[-1] == "'" for label in plain.labels):
            return {"quote": "'"}
        rows = plain.table.rows[plain.last_above :]
        is_even = len({len(row) for row in rows if row}) == 1
        has_loose_quote = any(re.match(r'"([^"]|"")*+"[^"]', cell.strip()) for row in rows for cell in row)
        return {"quote": "none"} if is_even and has_loose_quote else {}
    for sign in _UNUSUAL_SEPARATORS:
        counts = {line.count(sign) for line in (plain.labels[0], *(row[0] for row in plain.rows))}
        if len(counts) == 1 and min(counts) > (sign == " "):
            return {"separator": sign}
    return {}
