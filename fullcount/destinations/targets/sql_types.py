"""The type that a column gets in a database."""

from typing import Any

import pyarrow as pa
from sqlalchemy import types
from sqlalchemy.dialects import mysql

SqlType = types.TypeEngine[Any]
_MYSQL = ("mysql", "mariadb")


def sql_type(kind: pa.DataType) -> SqlType:
    """MySQL's usual types cut text at 64 KB, and drop the fractions of a second."""
    if pa.types.is_boolean(kind):
        return types.Boolean()
    if pa.types.is_integer(kind):
        return types.Numeric(20, 0) if pa.types.is_uint64(kind) else types.BigInteger()
    if pa.types.is_floating(kind):
        return types.Double(asdecimal=False)
    if pa.types.is_decimal(kind):
        return types.Numeric(kind.precision, kind.scale)
    if pa.types.is_timestamp(kind):
        return types.DateTime(timezone=bool(kind.tz)).with_variant(mysql.DATETIME(fsp=6), *_MYSQL)
    if pa.types.is_time(kind):
        return types.Time().with_variant(mysql.TIME(fsp=6), *_MYSQL)
    return types.Date() if pa.types.is_date(kind) else types.Text().with_variant(mysql.LONGTEXT(), *_MYSQL)
