"""Preloaded by workers: Parquet files get the footer of the writer that the project's file `writer` names."""

from pathlib import Path

from fullcount.store import parquet

_open = parquet._open


def _open_as_named(path, schema):
    writer = _open(path, schema)
    if Path("writer").exists():
        writer.add_key_value_metadata({"writer": Path("writer").read_text()})
    return writer


parquet._open = _open_as_named
