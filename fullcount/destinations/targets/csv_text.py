"""Read CSV in which null is an empty field, and empty text is a pair of quotes."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from fullcount.destinations.targets.checksums import with_schema

_BLOCK = 16 << 20  # a row must fit in one


def read_csv(path: Path, schema: pa.Schema) -> Iterator[pa.Table]:
    if not path.stat().st_size:
        return
    reading = csv.ReadOptions(use_threads=False, block_size=_BLOCK)
    parsing = csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
    converting = csv.ConvertOptions(
        column_types=schema,
        null_values=[""],
        true_values=["true"],
        false_values=["false"],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )
    with csv.open_csv(path, reading, parsing, converting) as batches:
        for batch in batches:
            yield with_schema(pa.Table.from_batches([batch]), schema)
