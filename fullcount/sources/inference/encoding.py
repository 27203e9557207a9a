"""The encoding of a feed's text files."""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import chardet

from fullcount.errors import BadInput
from fullcount.project.reading import Reading
from fullcount.sources.readers.preview import text_sample

UTF_8 = "utf-8"
# A table has few words to judge by, so encodings that nobody exports to are no candidates.
_IN_USE = (
    *(UTF_8, "utf-16", "utf-16-le", "utf-16-be", "utf-32", "iso8859-2", "koi8-r"),
    *(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)),
    *("euc-jp", "gb18030", "big5"),
)
_SAMPLE_BYTES = 16 << 20
_MOST_WORDS = 5000
_BINARY = re.compile(rb"[\x00\x02-\x08\x0e-\x19]")
_FIELD_BEYOND_ASCII = re.compile(rb'(?<![^,;\t\r\n"])[^,;\t\r\n"\x80-\xff]*+[\x80-\xff][^,;\t\r\n"]*')


def encoding_of(files: Iterable[Path], reading: Reading) -> str:
    """Return UTF-8, unless most of the files that show their encoding are in another."""
    lead_of_utf_8, wide = 0, b""
    words: dict[bytes, None] = {}
    for file in files:
        sample = b""
        with suppress(BadInput, OSError):
            sample = text_sample(file, _SAMPLE_BYTES, reading) or b""
        if sample.count(0, 0, 4096) > len(sample[:4096]) // 20 and sample.strip(b"\0"):
            lead_of_utf_8, wide = lead_of_utf_8 - 1, sample[:4096]
        elif not sample.isascii() and not _BINARY.search(sample, 0, 4096):
            is_utf_8 = _is_utf_8(sample)
            lead_of_utf_8 += 1 if is_utf_8 else -1
            if not is_utf_8 and len(words) < _MOST_WORDS:
                # Digits and repeats would drown the few words that tell one encoding from another.
                words.update(dict.fromkeys(match[0][:200] for match in _FIELD_BEYOND_ASCII.finditer(sample)))
    if lead_of_utf_8 >= 0:
        return UTF_8
    evidence = b" ".join(words) + b" " if words else wide
    return codecs.lookup(chardet.detect(evidence, include_encodings=_IN_USE)["encoding"] or UTF_8).name


def _is_utf_8(sample: bytes) -> bool:
    try:
        codecs.utf_8_decode(sample, "strict", False)  # the sample may end inside a character
    except UnicodeDecodeError:
        return False
    return True
