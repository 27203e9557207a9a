"""What calamine does not tell about an .xlsx sheet: its size before it is loaded, and formulas that have no value."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

from fullcount.errors import BadInput, DamagedInput
from fullcount.sources.readers.containers import unpacking
from fullcount.sources.readers.limits import (
    LARGEST_WORKBOOK,
    LONGEST_RECORD,
    MEGABYTE,
    MOST_SHEET_CELLS,
    require_modest_expansion,
)

# Of cells that hold something. Those that only have a style are often far out, and take no room.
_COLUMN = re.compile(rb""" r=["']([A-Za-z]++)[^<>]*+(?<!/)>""")
_ROW = re.compile(rb""" r=["'][A-Za-z]++(\d{4,12})[^<>]*+(?<!/)>""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_UNCOMPUTED = re.compile(
    rb"<(?:\w+:)?c ([^<>]*+)>\s*<(?:\w+:)?f\b[^<>]*+>(?:[^<]*+</(?:\w+:)?f>)?\s*"
    rb"(<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</(?:\w+:)?c>"
)
_ADDRESS = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,7})""")


class Package:
    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._name = name
        with unpacking(name):
            self._archive = zipfile.ZipFile(stream)
        # zipfile stops at a member's stated size and then checks its CRC, so the stated sizes can be believed.
        size = sum(member.file_size for member in self._archive.infolist())
        require_modest_expansion(size, stream.seek(0, 2), name)
        if size > LARGEST_WORKBOOK:
            raise BadInput(f"{name} unpacks to more than {LARGEST_WORKBOOK >> 30} GB, the limit. Ask for it as CSV.")
        targets = {link.get("Id"): link.get("Target", "") for link in self._tree("xl/_rels/workbook.xml.rels").iter()}
        self._parts = {
            sheet.get("name"): posixpath.normpath(posixpath.join("/xl", targets.get(value, ""))).lstrip("/")
            for sheet in self._tree("xl/workbook.xml").iterfind(".//{*}sheet")
            for key, value in sheet.attrib.items()
            if key.endswith("}id")
        }
        for member in self._archive.namelist():
            if member.lower().endswith(("sharedstrings.xml", "styles.xml")):
                sum(1 for _ in self._pieces(member, b">"))  # for its CRC

    def uncomputed(self, sheet: str) -> list[tuple[int, int]]:
        """Return the rows and columns, from 0, of formulas with no saved value. Refuse a sheet too large to load."""
        cells, height, width = [], 1000, 1
        for piece in self._pieces(self._parts.get(sheet, ""), b"row>"):
            height = max([height, *map(int, set(_ROW.findall(piece)))])
            width = max([width, *(_column_number(letters[:9]) + 1 for letters in set(_COLUMN.findall(piece)))])
            if _FORMULA.search(piece):
                for attributes, empty_value in _UNCOMPUTED.findall(piece):
                    is_empty_text = empty_value and re.search(rb"""\bt=["']str""", attributes)
                    if not is_empty_text and (address := _ADDRESS.search(attributes)):
                        cells.append((int(address[2]) - 1, _column_number(address[1])))
        if height * width > MOST_SHEET_CELLS:  # calamine allocates the whole rectangle
            raise BadInput(
                f"{self._name}: the sheet {sheet} spans more than {MOST_SHEET_CELLS:,} cells, the limit. "
                "Ask for it as CSV, or without the cells far from the table."
            )
        return cells

    def _tree(self, part: str) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(b"".join(self._pieces(part, b">")))
        except (ElementTree.ParseError, LookupError, ValueError):
            raise DamagedInput(f"{self._name} is a corrupt workbook. Ask for the file again.") from None

    def _pieces(self, part: str, ending: bytes) -> Iterator[bytes]:
        if part not in self._archive.NameToInfo:
            raise DamagedInput(f"{self._name} is a workbook that lacks one of its parts. Ask for the file again.")
        rest = b""
        with unpacking(self._name), self._archive.open(part) as source:
            while chunk := source.read(MEGABYTE):
                piece, found, rest = (rest + chunk).rpartition(ending)
                if len(rest) > LONGEST_RECORD:
                    piece, rest = piece + found + rest, b""
                yield piece + found
        yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1
