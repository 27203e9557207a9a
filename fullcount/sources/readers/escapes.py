"""Backslash escapes. An escaped sign is hidden from the parser as a noncharacter, and put back in the values."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from fullcount.errors import BadInput, DamagedInput
from fullcount.sources.readers.arrays import bytes_of, in_one_piece
from fullcount.sources.readers.limits import LONGEST_RECORD
from fullcount.sources.readers.rows import Blocks
from fullcount.sources.readers.text import line_ends

_NULL = ""
_HIDDEN = {sign: chr(0xFDD0 + at) for at, sign in enumerate([*"\"',;|\t\n\r :^~#", _NULL])}
_SHOWN = {ord(hidden): sign for sign, hidden in _HIDDEN.items()}
_ANY_HIDDEN = re.compile(rb"\xef\xb7[\x90-\x9f]")
_MEANT = {
    **{f"\\{sign}".encode(): hidden.encode() for sign, hidden in _HIDDEN.items() if sign},
    **{f"\\{letter}".encode(): _HIDDEN[sign].encode() for letter, sign in zip("nrtN", [*"\n\r\t", _NULL], strict=True)},
    rb"\\": b"\\",
}
# \N is null only as a whole field.
ESCAPE = re.compile(rb"""\\["',;|\t\n :^~#nrt\\]|(?<![^,;|\t\n])\\N(?=[,;|\t\n])""")


def hidden(block: bytes) -> bytes:
    return ESCAPE.sub(lambda match: _MEANT[match[0]], block)


def without_escapes(blocks: Blocks, name: str) -> Blocks:
    rest = b""
    for block, _ in blocks:
        if _ANY_HIDDEN.search(block):
            raise BadInput(f"{name} has Unicode noncharacters, which cannot be read with `escape`. Ask for plain CSV.")
        whole, end, rest = (rest + hidden(block)).rpartition(b"\n")
        if end:
            yield whole + end, line_ends(whole + end)
        if len(rest) > LONGEST_RECORD:
            break
    if rest:
        raise DamagedInput(f"{name} has a row that a backslash continues without end. Ask for the file again.")


def shown(text: str) -> str:
    return text if text.isascii() else text.translate(_SHOWN)


def shown_in(table: pa.Table) -> pa.Table:
    for at, column in enumerate(table.columns):
        if pa.types.is_string(column.type) and (found := set(_ANY_HIDDEN.findall(bytes_of(in_one_piece(column))))):
            for sign in map(bytes.decode, found):
                column = pc.replace_substring(column, sign, _SHOWN[ord(sign)])
            table = table.set_column(at, table.field(at), pc.if_else(pc.equal(column, ""), None, column))
    return table
