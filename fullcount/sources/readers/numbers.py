"""Numbers as people write them."""

import re
from contextlib import suppress
from decimal import Context, Decimal, Inexact, InvalidOperation
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.sources.readers.arrays import as_mask, bytes_of, matching, only
from fullcount.sources.readers.rows import Mask
from fullcount.sources.readers.spellings import Clue, Converted

_GROUPED = r"\d+|[1-9]\d{0,2}(?:G\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3}"  # the last is the Indian way
_WRITTEN_WITH = {
    ".": rf"[+-]?(?:(?:{_GROUPED.replace('G', ',')})(?:\.\d*)?|\.\d+)",
    ",": rf"[+-]?(?:(?:{_GROUPED.replace('G', '[.]')})(?:,\d+)?|,\d+)",
}
# With an exponent there are no thousands, so either mark can only be the decimal one.
_SCIENTIFIC = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)[eE][+-]?\d{1,4}"
_INFINITY = r"(?i)[+-]?inf(?:inity)?"
_WITH_UNIT = r"[-+(]?[$€£¥₹] ?[-+]?[\d., ]+\)?|[-+]?\d[\d., ]*(?:[%€£$]| [^\d\s]{1,4})"
_HAS_UNIT = "is not a bare number. If that is its unit, set the column's `unit`"
_EXACT = Context(prec=38, traps=[Inexact, InvalidOperation])


def unmistakable(numeral: str) -> str:
    """Spell a typed number so that it reads the same among text that has another decimal mark."""
    return f"{numeral}e0" if "." in numeral and "e" not in numeral.lower() else numeral


def plain_numbers(texts: pa.Array, target: pa.DataType) -> pa.Array | None:
    """Let Arrow convert, if each value has the one spelling that it reads exactly. It would also take 0x10."""
    signs = b"-" if pa.types.is_integer(target) else b"-.+eE" if pa.types.is_floating(target) else b"-."
    if bytes_of(texts).translate(None, b"0123456789" + signs):
        return None
    if pa.types.is_decimal(target) and (pc.max(pc.binary_length(texts)).as_py() or 0) > target.precision - target.scale:
        return None
    try:
        values = texts.cast(target)
    except pa.ArrowInvalid:
        return None
    return values if are_finite(values) else None


def are_finite(values: pa.Array) -> bool:
    return not pa.types.is_floating(values.type) or pc.all(pc.is_finite(values)).as_py() is not False


class Numerals:
    def __init__(self, texts: pa.Array, target: pa.DataType, units: tuple[str, ...]) -> None:
        self._texts, self._target = _tidied(texts, units), target
        self._characters = bytes_of(self._texts)

    @cached_property
    def _fits(self) -> dict[str, Mask]:
        return {mark: matching(self._texts, pattern) for mark, pattern in _WRITTEN_WITH.items()}

    def clues(self) -> list[Clue]:
        point, comma = self._fits["."], self._fits[","]
        kinds = [(".", False, point & ~comma), (",", False, comma & ~point)]
        for mark in ",.":
            if mark.encode() in self._characters:
                kinds.append((".,", True, point & comma & as_mask(pc.match_substring(self._texts, mark))))
        return [Clue(frozenset(marks), doubt, int(mask.argmax())) for marks, doubt, mask in kinds if mask.any()]

    def read(self, convention: str | None) -> Converted:
        mark = convention or "."
        texts = only(self._texts, self._fits[mark])
        texts = pc.replace_substring(texts, "," if mark == "." else ".", "")
        if b"e" in self._characters or b"E" in self._characters:
            texts = pc.coalesce(texts, only(self._texts, matching(self._texts, _SCIENTIFIC)))
        if b"," in self._characters:
            texts = pc.replace_substring(texts, ",", ".")
        other = "," if mark == "." else "."
        misfits = self._fits[other] & ~self._fits[mark]
        causes = [(f"is not a number with the `decimal_mark` '{mark}'", misfits)]
        if self._characters.translate(None, b"0123456789+-.,"):
            causes.append((_HAS_UNIT, matching(self._texts, _WITH_UNIT)))
        return self._exact(texts), causes

    def _exact(self, texts: pa.Array) -> pa.Array:
        target = self._target
        if pa.types.is_floating(target):
            values = texts.cast(target)
            if not are_finite(values):  # too large for a float
                values = only(values, as_mask(pc.is_finite(values)))
            if b"f" in self._characters or b"F" in self._characters:
                values = pc.coalesce(values, only(self._texts, matching(self._texts, _INFINITY)).cast(target))
            return values
        if pa.types.is_integer(target):
            texts = pc.replace_substring_regex(texts, r"(\d)\.0*$", r"\1") if b"0" in self._characters else texts
            is_easy = matching(texts, r"-?\d{1,18}")
        else:
            is_easy = matching(texts, rf"-?\d{{1,{target.precision - target.scale}}}(?:\.\d{{0,{target.scale}}})?")
        values, is_hard = only(texts, is_easy).cast(target), as_mask(texts.is_valid()) & ~is_easy
        if not is_hard.any():
            return values
        hard = [_exactly(text, target) for text in texts.filter(is_hard).to_pylist()]
        return pc.replace_with_mask(values, pa.array(is_hard), pa.array(hard, target))


def _exactly(text: str, target: pa.DataType) -> int | Decimal | None:
    with suppress(ArithmeticError):
        if pa.types.is_decimal(target):
            return _EXACT.quantize(Decimal(text), Decimal(1).scaleb(-target.scale))
        number = int(_EXACT.quantize(Decimal(text), Decimal(1)))
        return number if np.iinfo(np.int64).min <= number <= np.iinfo(np.int64).max else None
    return None


def _tidied(texts: pa.Array, units: tuple[str, ...]) -> pa.Array:
    """Leave only a sign, digits, marks and an exponent. Each step runs only if its characters occur."""
    for unit in sorted(units, key=len, reverse=True):
        sign = re.escape(unit).replace("\\ ", " ")
        texts = pc.replace_substring_regex(texts, rf"^([-+(]?){sign}[\s\pZ]*|[\s\pZ]*{sign}(\)?)$", r"\1\2")
    if not bytes_of(texts).isascii():
        # NFKC would also turn 10² into 102, so only wide forms and spaces get it.
        is_safe = matching(texts, r"[\x00-\x7f\pZ\x{2212}\x{2019}\x{ff01}-\x{ff5e}]*")
        texts = pc.if_else(pa.array(is_safe), pc.utf8_normalize(texts, "NFKC"), texts)
        texts = pc.replace_substring(pc.replace_substring(texts, "\u2212", "-"), "\u2019", "'")
    characters = bytes_of(texts)
    if b"(" in characters:
        texts = pc.replace_substring_regex(texts, r"^\((.+)\)$", r"-\1")
    if b"-" in characters and pc.any(pc.ends_with(texts, "-")).as_py():
        texts = pc.replace_substring_regex(texts, r"^(.+)-$", r"-\1")
    if b" " in characters or b"'" in characters:
        is_grouped = matching(texts, r"[+-]?[1-9]\d{0,2}(?:[ ']\d{3})+(?:[.,]\d+)?")
        texts = pc.if_else(pa.array(is_grouped), pc.replace_substring_regex(texts, "[ ']", ""), texts)
    return texts
