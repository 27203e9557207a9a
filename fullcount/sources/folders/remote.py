"""A folder on SFTP, Google Cloud Storage or Azure."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from fullcount.errors import TransientError
from fullcount.outside.remote import Remote
from fullcount.sources.folders.protocol import STAMP_RESOLUTION, Delivered, Folder, Found, draft_of

_RECENT_SECONDS = 60


class RemoteFolder(Folder):
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._listed_at = 0.0

    def find(self, glob: str) -> Found:
        fixed = re.split(r"[*?\[]", glob)[0].rpartition("/")[0]
        depth = None if "**" in glob else glob.removeprefix(fixed).count("/")
        try:
            entries = self._remote.files_in(fixed, depth)
        except TransientError:  # a server may have hung up on a connection that was idle
            entries = self._remote.files_in(fixed, depth)
        return {url: _delivered(url, entry) for url, entry in entries.items()}

    def look_at(self, path: str) -> Delivered | None:
        try:
            with self._remote.reaching() as files:
                return _delivered(path, files.info(self._remote.path_of(path)))
        except FileNotFoundError:
            return None

    def fetch(self, path: str, scratch: Callable[[], Path]) -> Path:
        copy, own = scratch() / Path(path).name, self._remote.path_of(path)
        with self._remote.reaching() as files:
            files.get_file(own, str(copy))
            if (size := files.size(own)) != copy.stat().st_size:
                raise TransientError(f"{path} has {size:,} bytes, but {copy.stat().st_size:,} arrived.")
        return copy

    def put(self, file: Path, path: str) -> None:
        own = self._remote.path_of(path)
        with self._remote.reaching() as files:
            files.put_file(str(file), draft_of(own) if self._remote.is_sftp else own)
            if self._remote.is_sftp:
                files.mv(draft_of(own), own)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError), self._remote.reaching() as files:
            files.rm_file(self._remote.path_of(path))

    def why_unfinished(self, file: Delivered) -> str | None:
        """Over SFTP a file is seen while it is uploaded, and only its growth shows that."""
        if not self._remote.is_sftp or time.time() - file.changed_at > _RECENT_SECONDS:
            return None
        self._listed_at = self._listed_at or time.monotonic()
        time.sleep(max(self._listed_at + STAMP_RESOLUTION - time.monotonic(), 0))
        now = self.look_at(file.path)
        is_still = now and (now.size, now.changed_at) == (file.size, file.changed_at)
        return None if is_still else f"{Path(file.path).name} is still being uploaded. Run again when it is complete."


def _delivered(url: str, entry: dict[str, Any]) -> Delivered:
    changed: datetime = entry.get("mtime") or entry["last_modified"]
    is_sure = time.time() - changed.timestamp() > STAMP_RESOLUTION
    stamp = entry.get("etag") or (f"{entry['size']}:{changed.timestamp()}" if is_sure else "")
    return Delivered(url, entry["size"], changed.timestamp(), stamp)
