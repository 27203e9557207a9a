"""Respell as ISO 8601 the times that follow a column's declared `format`."""

import re
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.sources.readers.arrays import as_mask, matching, only
from fullcount.sources.readers.days import year_meant
from fullcount.sources.readers.zones import DAY, FIRST, INSTANT, LAST, SECOND

_EXCEL_EPOCH = -25_569 * DAY
_FIRST_SURE_SERIAL = 61  # Excel counts a 29 February 1900
_WORTH_ARROW = 200


def as_iso(texts: pa.Array, formats: tuple[str, ...], last_year: int) -> pa.Array:
    """Values that follow no format become null, unless they are ISO already, as a spreadsheet's own dates are."""
    found = pa.nulls(len(texts), pa.string())
    for spelling in formats:
        left = only(texts, as_mask(found.is_null()))
        read = _by_strptime(left, spelling, last_year) if "%" in spelling else _by_count(left, spelling)
        found = pc.coalesce(found, read)
    return pc.coalesce(found, only(texts, matching(texts, r"\d{4}-\d\d-\d\d.*")))


def _by_count(texts: pa.Array, kind: str) -> pa.Array:
    is_count = matching(texts, r"-?\d{1,15}(?:[.,]\d+)?")
    counts = pc.replace_substring(only(texts, is_count), ",", ".").cast(pa.float64()).fill_null(0).to_numpy()
    if kind == "excel":  # which keeps milliseconds
        micros = np.round(counts * (DAY // 1000)) * 1000 + _EXCEL_EPOCH
        is_count = is_count & (counts >= _FIRST_SURE_SERIAL)
    else:
        micros = np.round(counts * (SECOND if kind == "unix" else 1000))
    is_count = is_count & (micros >= FIRST) & (micros < LAST)
    times = pa.array(np.where(is_count, micros, 0).astype(np.int64), pa.timestamp("us") if kind == "excel" else INSTANT)
    return only(times, is_count).cast(pa.string())


def _by_strptime(texts: pa.Array, spelling: str, last_year: int) -> pa.Array:
    found = pa.nulls(len(texts), pa.string())
    if len(texts) > _WORTH_ARROW and re.fullmatch(r"(?:%[YmdHMS]|[ -$&-~])*", spelling):
        # Arrow turns 30 February into March, so it is believed only where its result spells the same.
        times = pc.strptime(texts, spelling, "s", error_is_null=True)
        found = only(times, as_mask(pc.equal(pc.strftime(times, spelling), texts))).cast(pa.string())
    is_left = as_mask(found.is_null()) & as_mask(texts.is_valid())
    rest = [_one(text, spelling, last_year) for text in texts.filter(is_left).to_pylist()]
    return pc.replace_with_mask(found, pa.array(is_left), pa.array(rest, pa.string()))


def _one(text: str, spelling: str, last_year: int) -> str | None:
    try:
        time = datetime.strptime(text, spelling)  # noqa: DTZ007 - the feed's zone is applied later
        return (time.replace(year=year_meant(time.year, last_year)) if "%y" in spelling else time).isoformat()
    except ValueError:
        return None
