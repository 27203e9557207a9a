"""From an export's settings to its target."""

from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from fullcount.errors import FullcountError
from fullcount.outside.databases import MYSQL, POSTGRES, SQLITE, family_of, title_of, url_of
from fullcount.outside.remote import is_remote, split_password
from fullcount.project.base import expand_variables
from fullcount.project.export import Export, Format
from fullcount.store import s3

if TYPE_CHECKING:  # planning needs only the title, and does without Arrow
    from fullcount.destinations.targets.protocol import Target


def title(root: Path, export: Export) -> str:
    """It stays the same when a password changes, or the project moves."""
    if not export.table:
        place = split_password(export.to)[0].rstrip("/")
        if "://" in place and not (is_remote(place) or place.startswith(s3.SCHEME)):
            raise FullcountError(
                f"Files cannot be written to {place.partition('://')[0]}://. Use a folder, s3://, sftp://, gs:// or "
                "az://. For a database, give a `table` in place of `format`."
            )
        return place if "://" in place else str(Path(place).expanduser())
    url = url_of(export.to, root)
    is_here = family_of(url) == SQLITE and (file := Path(url.database or "")).is_relative_to(root)
    return f"{export.table} in {file.relative_to(root) if is_here else title_of(url)}"


def target_of(root: Path, export: Export, zone: ZoneInfo, scratch: Path) -> "Target":
    return _table(root, export) if export.table else _folder(root, export, zone, scratch)


def _table(root: Path, export: Export) -> "Target":
    from fullcount.destinations.targets.database import DatabaseTable
    from fullcount.destinations.targets.families import MySqlTable, SqliteTable
    from fullcount.destinations.targets.postgres import PostgresTable

    url = url_of(export.to, root)
    kind = {POSTGRES: PostgresTable, MYSQL: MySqlTable, SQLITE: SqliteTable}.get(family_of(url), DatabaseTable)
    return kind(url, export.table or "", title(root, export))


def _folder(root: Path, export: Export, zone: ZoneInfo, scratch: Path) -> "Target":
    from fullcount.destinations.targets.files import Files
    from fullcount.destinations.targets.formats import Csv, Parquet
    from fullcount.destinations.targets.workbook import Sheet
    from fullcount.sources.folders.addresses import folder_at

    place = title(root, export)
    if export.format is not Format.DELTA:
        format = {Format.PARQUET: Parquet(), Format.CSV: Csv(export.formulas)}.get(export.format or Format.XLSX)
        return Files(folder_at(root, place, export.to, export.storage_options), place, format or Sheet(zone), scratch)
    try:
        from fullcount.destinations.targets.delta import Delta
    except ImportError:
        raise FullcountError('Delta Lake is an extra. Install fullcount with it: pip install ".[delta]"') from None
    options = {name: expand_variables(str(value)) for name, value in export.storage_options.items()}
    return Delta(place if "://" in place else str(root / place), place, options)
