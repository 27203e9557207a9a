"""A folder of this machine."""

import os
import re
import shutil
import stat
import time
from collections.abc import Callable
from glob import iglob
from pathlib import Path

from fullcount.digests import digest_of_file
from fullcount.disk import sync
from fullcount.sources.folders.protocol import STAMP_RESOLUTION, Delivered, Folder, Found, draft_of
from fullcount.sources.folders.writers import Writers


class LocalFolder(Folder):
    def __init__(self, root: Path) -> None:
        self._root, self._writers = root, Writers(root)

    def find(self, glob: str) -> Found:
        stem = re.sub(r"(?<=[^/])(\.\w+)+$", "", glob)
        wide = stem if stem.endswith("*") else f"{stem}*"  # to see manifests too
        return dict.fromkeys(iglob(wide, root_dir=self._root, recursive=True))  # noqa: PTH207 - it may be absolute

    def look_at(self, path: str) -> Delivered | None:
        try:
            state = os.stat(os.path.join(self._root, path))  # noqa: PTH116, PTH118 - one call per file and plan
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not stat.S_ISREG(state.st_mode):
            return None
        # Unlike the time of modification, the time of change cannot be set back by a copying tool.
        is_sure = time.time() - state.st_ctime > STAMP_RESOLUTION
        stamp = f"{state.st_size}:{state.st_mtime_ns}:{state.st_ctime_ns}:{state.st_ino}" if is_sure else ""
        return Delivered(path, state.st_size, state.st_ctime, stamp)

    def fetch(self, path: str, scratch: Callable[[], Path]) -> Path:
        return self._root / path

    def put(self, file: Path, path: str) -> None:
        draft = self._root / draft_of(path)
        draft.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, draft)
        sync(draft)
        draft.replace(self._root / path)
        sync(draft.parent)

    def delete(self, path: str) -> None:
        (self._root / path).unlink(missing_ok=True)

    def digest(self, path: str) -> str:
        return digest_of_file(self._root / path)

    def why_unfinished(self, file: Delivered) -> str | None:
        return self._writers.why_unfinished(file)
