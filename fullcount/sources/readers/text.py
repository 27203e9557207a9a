"""A text file as blocks of whole lines, in UTF-8 and with plain line ends."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import IO

import numpy as np

from fullcount.errors import BadInput, DamagedInput
from fullcount.sources.readers.limits import LARGEST_JSON_DOCUMENT, LONGEST_RECORD, MEGABYTE
from fullcount.sources.readers.rows import Blocks, Numbers, Tally, place

BLOCK_SIZE = 4 * MEGABYTE
_MOST_LINES = 131_072  # in a block, since short lines cost more memory than their bytes
_PIECE = MEGABYTE // 8
_PAGE = re.compile(rb"\s*<(!doctype|html|head|body|title|h1|\?xml|!--|error)", re.IGNORECASE)
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*[\[{]\s*["\[{]')
_HOLE = bytes(256)  # longer than the padding of a field
_END_OF_FILE = b"\x1a"  # as DOS programs write it


def offsets_of(block: bytes, character: str) -> Numbers:
    """Search piece by piece, so that the comparison stays in the processor's cache."""
    codes, code = np.frombuffer(block, np.uint8), ord(character)
    pieces = [(codes[at : at + _PIECE] == code).nonzero()[0] + at for at in range(0, max(len(codes), 1), _PIECE)]
    return np.concatenate(pieces)


def line_ends(block: bytes) -> Numbers:
    """Return the offset after each line."""
    return offsets_of(block, "\n") + 1


def lines_of(blocks: Blocks) -> Iterator[str]:
    return (f"{line}\n" for block, _ in blocks for line in block.decode().split("\n")[:-1])


def text_blocks(stream: IO[bytes], name: str, encoding: str, tally: Tally) -> Blocks:
    """Yield at least one block, with its line ends. The tally says whether the last line end had to be added."""
    line = 1
    for block, is_open in _whole_lines(_utf8(stream, name, encoding), name):
        if line == 1:
            block = block.removeprefix(codecs.BOM_UTF8)
        if not block.isascii() and encoding in ("utf-8", "utf-8-sig"):
            try:
                block.decode()
            except UnicodeDecodeError as error:
                raise _undecodable(place(name, line + block.count(b"\n", 0, error.start)), encoding) from None
        if line == 1:
            _require_a_table(block, name, encoding)
        if b"\0" in block and (hole := block.find(_HOLE)) >= 0:
            where = place(name, line + block.count(b"\n", 0, hole))
            raise DamagedInput(f"{where} has a run of zero bytes, as an unfinished copy does. Ask for the file again.")
        ends = line_ends(block)
        if len(block) > LONGEST_RECORD and np.diff(ends, prepend=0).max() > _longest(block):
            raise _too_long(name, block)
        for first in range(0, len(ends), _MOST_LINES):
            start, some = int(ends[first - 1]) if first else 0, ends[first : first + _MOST_LINES]
            tally.is_open_ended = is_open and first + _MOST_LINES >= len(ends)
            yield block[start : some[-1]], some - start
        line += len(ends)
    if line == 1:
        raise DamagedInput(f"{name} is empty. Ask for the file again.")


def _utf8(stream: IO[bytes], name: str, encoding: str) -> Iterator[bytes]:
    chunks = iter(lambda: stream.read(BLOCK_SIZE), b"")
    if encoding in ("utf-8", "utf-8-sig"):
        yield from chunks
        return
    if not encoding.startswith("utf"):
        chunks = _never_utf8(chunks, name, encoding)
    try:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except UnicodeError:
        raise _undecodable(name, encoding) from None


def _never_utf8(chunks: Iterator[bytes], name: str, encoding: str) -> Iterator[bytes]:
    """A code page accepts nearly any bytes, so it would garble a UTF-8 file in silence."""
    for chunk in chunks:
        if not chunk.isascii():
            with suppress(UnicodeDecodeError):
                if not codecs.getincrementaldecoder("utf-8")().decode(chunk).isascii():
                    raise BadInput(f"{name} is UTF-8, and the feed's `encoding` is {encoding}. Change one of them.")
            yield chunk
            break
        yield chunk
    yield from chunks


def _whole_lines(chunks: Iterator[bytes], name: str) -> Iterator[tuple[bytes, bool]]:
    """Yield also whether the last line end was added."""
    rest, follows_return = b"", False
    for chunk, following in pairwise(chain(chunks, [b""])):
        if follows_return:
            chunk = chunk.removeprefix(b"\n")
        follows_return = chunk.endswith(b"\r")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not following:
            rest += chunk
        elif end := chunk.rfind(b"\n") + 1:
            yield b"".join((rest, memoryview(chunk)[:end])), False
            rest = chunk[end:]
        elif len(rest := rest + chunk) > _longest(rest):
            raise _too_long(name, rest)
    if rest.endswith(b"\0\0"):
        raise DamagedInput(f"{name} ends in zero bytes, as an unfinished copy does. Ask for the file again.")
    if rest := rest.removesuffix(_END_OF_FILE):
        yield (rest, False) if rest.endswith(b"\n") else (rest + b"\n", True)


def _require_a_table(block: bytes, name: str, encoding: str) -> None:
    if _PAGE.match(block, 0, 1000):
        raise DamagedInput(f"{name} is a web page or XML, perhaps an error page, and no table. Ask for the file again.")
    if block.count(b"\0", 0, 20) > 3:
        raise _undecodable(name, encoding)


def _undecodable(where: str, encoding: str) -> BadInput:
    return BadInput(f"{where} is not {encoding} text. Set the feed's `encoding`, such as windows-1252 or utf-16.")


def _longest(text: bytes) -> int:
    """A JSON document is often one line."""
    return LARGEST_JSON_DOCUMENT if _JSON.match(text) else LONGEST_RECORD


def _too_long(name: str, text: bytes) -> BadInput:
    return BadInput(f"{name} has a line of more than {_longest(text) // MEGABYTE} MB, the limit. Is it a table?")
