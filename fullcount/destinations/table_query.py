"""One table over an asset's stored partitions, with its columns as the project file declares them now.

What cannot be given truly raises an error, and only in the queries that touch it.
"""

from collections.abc import Sequence

from fullcount.project.asset import Asset
from fullcount.project.spelling import labels_by_name
from fullcount.records import PARTITION_COLUMN, Pin
from fullcount.store.local import Store
from fullcount.store.sql import identifier, literal, parquet_scan, select_pins, shared_connection, sql_type
from fullcount.wording import label


def table_query(store: Store, asset: Asset, pins: Sequence[Pin]) -> str:
    by_layout: dict[str, list[Pin]] = {}
    lost: list[Pin] = []
    for pin in pins:
        (by_layout.setdefault(pin.layout, []) if store.holds(pin.artifact) else lost).append(pin)
    selects, types = [], {name: sql_type(column) for name, column in asset.columns.items()}
    for alike in by_layout.values():
        paths = store.paths(pin.artifact for pin in alike)
        stored = _columns_of(paths[0]) if asset.columns or lost else {}
        types = stored | types
        selects.append(f"SELECT {_as_declared(asset, stored)} FROM {parquet_scan(paths)}")
    selects += [_refusing(asset.name, pin, types) for pin in lost]
    return " UNION ALL BY NAME ".join([*selects, select_pins(store, [], asset.columns)])


def _columns_of(path: str) -> dict[str, str]:
    with shared_connection().cursor() as cursor:
        described = cursor.execute(f"DESCRIBE FROM {parquet_scan([path])}").fetchall()
    return {name: kind for name, kind, *_ in described if name != PARTITION_COLUMN}


def _as_declared(asset: Asset, stored: dict[str, str]) -> str:
    """After an edit, and until a run has converted them, partitions have their earlier columns."""
    if not asset.columns:
        return "*"
    names = labels_by_name([*stored], asset.columns)
    chosen: dict[str, str] = {}  # expressions, by the stored name or else by the declared one
    for name, column in asset.columns.items():
        old = names.get(name)
        kind = sql_type(column)
        if old is not None and stored[old] == kind:
            chosen[old] = f"{identifier(old)} AS {identifier(name)}"
        elif old is not None or (column.required and not asset.kind.is_delivered):
            message = f" is not yet stored with {name} as it is declared. See `fullcount run` and `fullcount status`."
            error = f"error({literal(f'{asset.name} ')} || {PARTITION_COLUMN} || {literal(message)})"
            chosen[old or name] = f"{error}::{kind} AS {identifier(name)}"
    columns = [chosen.pop(name, identifier(name)) for name in stored]
    return ", ".join([*columns, *chosen.values(), PARTITION_COLUMN])


def _refusing(name: str, pin: Pin, types: dict[str, str]) -> str:
    message = f"The stored data of {label(name, pin.partition)} is missing or damaged. See `fullcount run`."
    error = f"error({literal(message)})"
    columns = [f"{error}::{kind} AS {identifier(column)}" for column, kind in types.items()]
    return f"SELECT {', '.join([*columns, literal(pin.partition)])} AS {PARTITION_COLUMN} WHERE {error}"
