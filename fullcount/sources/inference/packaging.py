"""How a feed's files are packed and written: the settings that are needed before any of them can be read."""

import glob
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypeVar

from fullcount.errors import BadInput
from fullcount.project.columns import folded
from fullcount.project.reading import Reading
from fullcount.sources.inference.dialects import has_escapes, unusual_dialect
from fullcount.sources.inference.encoding import encoding_of
from fullcount.sources.inference.folder import may_be_table
from fullcount.sources.inference.json_paths import json_paths
from fullcount.sources.inference.samples import sample_of, sample_or_none
from fullcount.sources.readers.preview import first_lines, json_document, text_sample
from fullcount.sources.readers.rows import Ambiguous

Found = TypeVar("Found")
_TRIES, _DOCUMENTS, _MOST_SLASHED = 3, 7, 20


def reading_of(files: Sequence[Path], feed: str, given: Reading, are_whole: bool = False) -> Reading:
    """`given` has the settings that the user has stated. `are_whole` says that no partition has several files."""

    def but(**found: Any) -> Reading:
        return reading.but(**{key: value for key, value in found.items() if key not in given.model_fields_set})

    reading, newest = given, files[-_TRIES:]
    if not given.members and all(map(_has_many_members, newest)):
        reading = but(members=_members(newest[-1], feed))
    if "encoding" not in given.model_fields_set:
        reading = but(encoding=encoding_of(files, reading))
    if documents := [*_of_each(files[-_DOCUMENTS:], lambda file: json_document(file, reading))]:
        return but(**json_paths(documents, feed, reading, are_whole))
    dialects = [unusual_dialect(lines, reading) for lines in _of_each(newest, lambda file: first_lines(file, reading))]
    reading = but(**next((one for one in dialects if one and 2 * dialects.count(one) > len(dialects)), {}))
    slashed = _of_each(files, lambda file: b"\\" in (text_sample(file, reading=reading) or b"") and file)
    escaped = _of_each(islice(slashed, _MOST_SLASHED), lambda file: has_escapes(first_lines(file, reading), reading))
    if not reading.widths and any(escaped):
        reading = but(escape="backslash")
    return but(header_line=0) if _have_no_header(newest, reading) else reading


def _of_each(files: Iterable[Path], look: Callable[[Path], Found | Literal[False] | None]) -> Iterator[Found]:
    for file in files:
        with suppress(BadInput, OSError):
            if found := look(file):
                yield found


def _has_many_members(file: Path) -> bool:
    try:
        text_sample(file, 1)
    except (BadInput, OSError) as error:
        return isinstance(error, Ambiguous) and zipfile.is_zipfile(file)
    return False


def _have_no_header(files: Sequence[Path], reading: Reading) -> bool:
    """Labels would be the same in each file, and one file alone cannot show that."""
    firsts, seconds = set(), set()
    for file in files:
        try:
            sample_of(file, reading)
        except (BadInput, OSError) as error:
            is_data = isinstance(error, Ambiguous) and (error.setting, error.answer) == ("header_line", 1)
            bare = sample_or_none(file, reading.but(header_line=0)) if is_data else None
            if bare and bare.rows and len(bare.table.rows[0]) == len(bare.table.rows[len(bare.table.rows) // 2]):
                firsts.add(bare.rows[0])
                seconds.add(bare.rows[:2][-1])  # the first may be a title with a date in it
    return len(firsts) == len(files) > 1 and len(seconds) > 1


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
