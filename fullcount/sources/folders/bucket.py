"""A bucket of S3, where an object appears only when it is whole."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from fullcount.sources.folders.protocol import Delivered, Folder, Found
from fullcount.store import s3

_CHUNK = 1 << 20


class Bucket(Folder):
    def find(self, glob: str) -> Found:
        return self._starting_with(re.split(r"[*?\[]", glob)[0])

    def look_at(self, path: str) -> Delivered | None:
        return self._starting_with(path).get(path)

    def fetch(self, path: str, scratch: Callable[[], Path]) -> Path:
        with s3.reading(path) as body, (copy := scratch() / Path(path).name).open("wb") as file:
            shutil.copyfileobj(body, file, _CHUNK)
        return copy

    def put(self, file: Path, path: str) -> None:
        s3.upload(str(file), path)

    def delete(self, path: str) -> None:
        s3.delete(path)

    def _starting_with(self, start: str) -> Found:
        entries = {f"{s3.SCHEME}{s3.split(start)[0]}/{entry['Key']}": entry for entry in s3.objects(start)}
        return {url: Delivered(url, e["Size"], e["LastModified"].timestamp(), e["ETag"]) for url, e in entries.items()}
