"""Unpack a delivered file, and tell the format of what it holds by its first bytes."""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from fullcount.errors import BadInput, DamagedInput
from fullcount.project.reading import Reading
from fullcount.sources.readers.limits import FREE_EXPANSION, MEGABYTE, MOST_EXPANSION, require_modest_expansion
from fullcount.sources.readers.rows import Ambiguous, Tally
from fullcount.wording import listed, quoted

Kind = Literal["text", "excel", "parquet"]
ARCHIVE_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError, ValueError, OverflowError)
_COMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_ZIP, _OLD_EXCEL, _PARQUET = (b"PK\x03\x04", b"PK\x05\x06"), b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_OTHER = re.compile(rb"(?s)%PDF-|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar[\x00 ]")
_NEVER_DATA = re.compile(
    r"(^|/)(__MACOSX/|\.|~\$|(read_?me|licen[cs]e)[^/]*$|thumbs\.db$)|(/|\.(pdf|md|html?|docx?|manifest\.json))$", re.I
)
_MOST_LAYERS = 2


class Content(NamedTuple):
    name: str
    stream: IO[bytes]  # it can seek unless it is text
    kind: Kind


def contents(path: Path, reading: Reading, tally: Tally) -> Iterator[Content]:
    """Yield each table file inside. Read one to its end before taking the next."""
    with path.open("rb") as stream:
        yield from _opened(stream, path.name, reading, tally, 0)


def _opened(stream: Any, name: str, reading: Reading, tally: Tally, layers: int) -> Iterator[Content]:
    head = stream.peek(512)[:512]
    if _OTHER.match(head):
        raise BadInput(f"{name} is a document or an archive of a kind that is not read. Ask for CSV, gzip or zip.")
    compressor = next((opener for magic, opener in _COMPRESSORS.items() if re.match(magic, head)), None)
    if compressor:
        yield from _unpacked(compressor(stream), stream, name, reading, tally, layers)
    elif not head.startswith((*_ZIP, _OLD_EXCEL, _PARQUET)):
        yield Content(name, stream, "text")
    elif not stream.seekable():
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            yield from _opened(copy, name, reading, tally, layers)
    elif head.startswith(_ZIP):
        yield from _zipped(stream, name, reading, tally, layers)
    else:
        yield Content(name, stream, "parquet" if head.startswith(_PARQUET) else "excel")


def _zipped(stream: IO[bytes], name: str, reading: Reading, tally: Tally, layers: int) -> Iterator[Content]:
    with unpacking(name):
        archive = zipfile.ZipFile(stream)
    names = archive.namelist()
    if "xl/workbook.xml" in names:
        yield Content(name, stream, "excel")
        return
    if "xl/workbook.bin" in names or "META-INF/manifest.xml" in names:
        raise BadInput(f"{name} is a spreadsheet of a kind that is not read. Ask for it as .xlsx or CSV.")
    wanted = [
        member
        for member in archive.infolist()
        if (
            any(fnmatch(member.filename, pattern) for pattern in reading.members) and not member.is_dir()
            if reading.members
            else not _NEVER_DATA.search(member.filename)
        )
    ]
    if not wanted or (len(wanted) > 1 and not reading.members):
        held = listed([quoted(member) for member in names]) or "nothing"
        raise Ambiguous(f"{name} holds {held}. Set the feed's `members` to the names to read.", "members")
    for member in sorted(wanted, key=lambda member: member.filename):
        with unpacking(name):
            source = archive.open(member)
        yield from _unpacked(source, stream, f"{name}/{member.filename}", reading, tally, layers)


def _unpacked(
    source: IO[bytes], packed: IO[bytes], name: str, reading: Reading, tally: Tally, layers: int
) -> Iterator[Content]:
    if layers == _MOST_LAYERS:
        raise BadInput(f"{name} has more than {_MOST_LAYERS} layers of archive, the limit. Deliver it unpacked.")
    before, tally.content = tally.content, None
    unpacker = _Unpacker(source, packed, name)
    yield from _opened(io.BufferedReader(unpacker), name, reading, tally, layers + 1)
    digest = tally.content or unpacker.digest.hexdigest()  # the innermost layer's
    tally.content = hashlib.sha256(f"{before}{digest}".encode()).hexdigest() if before else digest


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (NotImplementedError, RuntimeError):
        raise BadInput(f"{name} is encrypted, or packed in a way that is not read. Ask for a plain zip.") from None
    except ARCHIVE_ERRORS as error:
        raise DamagedInput(f"{name} is cut short or corrupt ({quoted(error)}). Ask for the file again.") from None


class _Unpacker(io.RawIOBase):
    """Decompressed bytes: hashed, and measured against the bytes that they came from."""

    def __init__(self, source: IO[bytes], packed: IO[bytes], name: str) -> None:
        self._source, self._name, self._size = source, name, 0
        # The outermost file is the measure, so that layers cannot multiply the limit.
        inner = getattr(packed, "raw", None)
        self._packed: IO[bytes] = inner._packed if isinstance(inner, _Unpacker) else packed
        self._start = self._packed.tell()
        self._ahead = bytearray()
        self.digest = hashlib.sha256()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._ahead:
            self._unpack(len(buffer))
            # Short lines are slow to parse, so a bomb is unpacked up to the limit before any of it is handed on.
            while self._size > MOST_EXPANSION * self._taken() and len(self._ahead) < 2 * FREE_EXPANSION:
                if not self._unpack(MEGABYTE):
                    break
        data = self._ahead[: len(buffer)]
        del self._ahead[: len(data)]
        buffer[: len(data)] = data
        return len(data)

    def _unpack(self, size: int) -> int:
        with unpacking(self._name):
            data = self._source.read(size)
        self._size += len(data)
        require_modest_expansion(self._size, self._taken(), self._name)
        self.digest.update(data)
        self._ahead += data
        return len(data)

    def _taken(self) -> int:
        return self._packed.tell() - self._start
