"""How values are written in tables and on axes."""

import re
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any

_NAMES_OF_LABELS = {"id", "zip", "zipcode", "postcode", "plz", "code", "key", "no", "nr", "number", "year", "fips"}
_NAMES_OF_LABELS |= {"sku", "ean", "isbn", "phone", "account", "version", "yr", "zip5"}


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def is_label(column: str, values: Iterable[Any]) -> bool:
    """Say whether a column's numbers name things, as zip codes and years do, and so take no separators."""
    numbers = [value for value in values if value is not None]
    if not all(is_number(value) and float(value).is_integer() for value in numbers):
        return False
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column).lower())
    is_named_so = bool(words) and words[-1] in _NAMES_OF_LABELS and not {"per", "this", "last"} & set(words)
    return is_named_so or all(isinstance(value, int) and 1800 < value < 2200 for value in numbers)


def shown(value: Any, digits: int = 3) -> str:
    if isinstance(value, float):
        is_tiny = value and abs(value) < 10**-digits
        return f"{value:.{digits}g}" if is_tiny else f"{value:,.{digits}f}"
    if is_number(value):
        return f"{value:,}"
    if isinstance(value, datetime):
        return value.isoformat(" ", "minutes" if not value.second else "seconds")
    return "" if value is None else str(value)


def plainly(value: Any) -> str:
    return str(int(value)) if is_number(value) and float(value).is_integer() else "" if value is None else str(value)
