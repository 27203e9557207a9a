"""Have a database sum up its own rows."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, func, literal_column

from fullcount.outside.databases import MYSQL, POSTGRES


def checksum_of(family: str, columns: Sequence[ColumnElement[Any]]) -> ColumnElement[Any] | None:
    """Return an aggregate that changes when a value does, or None if the rows must be read to know."""
    if family == POSTGRES:
        return cast(func.sum(func.hashtextextended(cast(func.row(*columns), Text), 0)), Text)
    if family == MYSQL:
        row = func.md5(func.concat_ws(",", *(func.coalesce(func.hex(func.concat(one)), "-") for one in columns)))
        return func.sum(func.convert(func.conv(func.left(row, 15), 16, 10), literal_column("UNSIGNED")))
    return None
