"""A folder, here or elsewhere, with one file for each partition."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fullcount.destinations.targets.formats import FileFormat
from fullcount.destinations.targets.protocol import Rows, Target, refuse_other_columns, require_exact, types_of
from fullcount.digests import digest_of_file
from fullcount.errors import TransientError
from fullcount.sources.folders.protocol import Folder, scratch_folders


class Files(Target):
    def __init__(self, folder: Folder, to: str, format: FileFormat, scratch: Path) -> None:
        self.title, self._folder, self._format, self._scratch = to, folder, format, scratch

    def has(self, partition: str) -> bool:
        return self._folder.look_at(self._path(partition)) is not None

    def replace(self, partition: str, rows: Rows) -> None:
        """The file is read back before it takes the old one's place, and its bytes are compared after."""
        path = self._path(partition)
        with scratch_folders(self._scratch) as scratch:
            self._format.write(rows, draft := scratch() / f"draft{self._format.suffix}")
            require_exact(self.title, self._format.difference(rows, draft))
            self._folder.put(draft, path)
            if self._folder.digest(path) != digest_of_file(draft):
                raise TransientError(f"{path} has other bytes than were sent.")

    def remove(self, partition: str) -> None:
        self._folder.delete(self._path(partition))

    def difference(self, partition: str, rows: Rows) -> str | None:
        if not self.has(partition):
            return f"{self._path(partition)} is gone"
        with scratch_folders(self._scratch) as scratch:
            return self._format.difference(rows, self._folder.fetch(self._path(partition), scratch))

    def stamps(self, partitions: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
        return {key: found.stamp for key in partitions if (found := self._folder.look_at(self._path(key)))}

    def refuse_mixed_columns(self, partition: str, written: Mapping[str, str], rows: Rows) -> None:
        if partition and written.items() - types_of(rows.schema).items() and self.has(partition):
            way_out = "Export to another folder; or delete the exported files, and run the export with --force."
            refuse_other_columns(self.title, written, types_of(rows.schema), way_out)

    def _path(self, partition: str) -> str:
        return self._format.path_of(self.title, partition)
