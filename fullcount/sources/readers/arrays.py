"""Steps on Arrow arrays of text that the conversions share."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.sources.readers.rows import Mask


def bytes_of(texts: pa.Array) -> bytes:
    """Return all the values run together, for a quick look at which characters occur."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return b""
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, texts.offset * 4)
    return bytes(data[int(bounds[0]) : int(bounds[-1])])


def as_mask(booleans: pa.Array) -> Mask:
    mask: Mask = (booleans.fill_null(False) if booleans.null_count else booleans).to_numpy(zero_copy_only=False)
    return mask


def matching(texts: pa.Array, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def only(values: pa.Array, kept: Mask) -> pa.Array:
    """Return the values, with null where they are not kept."""
    return values if kept.all() else pc.if_else(pa.array(kept), values, pa.scalar(None, values.type))


def empty_as_null(texts: pa.Array) -> pa.Array:
    """Take a column fresh from the CSV parser, which has no nulls and no offset, and copy none of its text."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1)
    filled = bounds[1:] != bounds[:-1]
    if filled.all():
        return texts
    validity = pa.py_buffer(np.packbits(filled, bitorder="little"))
    return pa.Array.from_buffers(pa.string(), len(texts), [validity, offsets, data])


def in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
