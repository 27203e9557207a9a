"""Digests of a table's columns that go by the values alone, not by their batches or by how they are written."""

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_hexdigest, xxh3_128


class ColumnDigest:
    def __init__(self) -> None:
        self._nulls, self._lengths, self._values = xxh3_128(), xxh3_128(), xxh3_128()
        self._rows = 0

    def add(self, values: pa.Array) -> None:
        first, self._rows = self._rows, self._rows + len(values)
        if values.null_count:  # the bytes under a null are arbitrary
            self._nulls.update((np.flatnonzero(values.is_null().to_numpy(zero_copy_only=False)) + first).data)
            values = values.drop_null()
        if len(values):
            self._add_values(values.cast(pa.uint8()) if pa.types.is_boolean(values.type) else values)

    def finish(self) -> str:
        streams = (stream.hexdigest() for stream in (self._nulls, self._lengths, self._values))
        return xxh3_64_hexdigest(f"{self._rows} {' '.join(streams)}".encode())

    def _add_values(self, values: pa.Array) -> None:
        kind, start, stop = values.type, values.offset, values.offset + len(values)
        if pa.types.is_string(kind) or pa.types.is_binary(kind):
            _, offsets, data = values.buffers()
            bounds = np.frombuffer(offsets, np.int32, stop + 1)[start:]
            self._lengths.update((bounds[1:] - bounds[:-1]).data)
            self._values.update(memoryview(data)[bounds[0] : bounds[-1]])
        elif pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
            self._values.update(memoryview(values.buffers()[1])[start * kind.byte_width : stop * kind.byte_width])
        else:  # lists, structs and the like, which only computed tables have
            self._values.update("".join(f"{value!r}," for value in values.to_pylist()).encode())
