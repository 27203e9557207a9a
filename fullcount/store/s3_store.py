"""The store on S3. Artifacts never change, so the local folder is a cache that cannot go stale."""

import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fullcount.digests import digest_of_file
from fullcount.disk import replacing
from fullcount.errors import FullcountError
from fullcount.records import Artifact
from fullcount.store import s3
from fullcount.store.local import Store

_SINGLE_LOOKS = 20  # after which one listing is cheaper


class _Damaged(Exception):
    pass


@dataclass(frozen=True)
class S3Store(Store):
    url: str  # ends with a slash
    _seen: set[str] = field(default_factory=set, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return S3Store, (self.folder, self.url)  # a task need not be sent the listing

    def put(self, staged: Path, columns: tuple[tuple[str, str], ...] = ()) -> Artifact:
        artifact = super().put(staged, columns)
        self.upload(artifact.name)
        return artifact

    def upload(self, name: str) -> None:
        s3.upload(str(self.folder / name), self.url + name)

    def path(self, name: str) -> str:
        if not self._cache.holds(name) and not self.verify(name):
            raise FullcountError(f"{self.url}{name} is missing or damaged. `fullcount run` rebuilds it.")
        return self._cache.path(name)

    def paths(self, names: Iterable[str]) -> list[str]:
        with ThreadPoolExecutor(s3.THREADS) as threads:
            return list(threads.map(self.path, names))

    def holds(self, name: str) -> bool:
        if name not in self._seen and self.holds_now(name):
            self._seen.add(name)
            if len(self._seen) == _SINGLE_LOOKS:
                self._seen.update(found for found, _, _ in self.contents() if not self._mark_of(found).exists())
        return name in self._seen

    def holds_now(self, name: str) -> bool:
        # Another machine may have mended it since it was marked.
        return self.verify(name) if self._mark_of(name).exists() else s3.exists(self.url + name)

    def verify(self, name: str) -> bool:
        """Download the artifact afresh. A damaged one is marked, which makes the next run rebuild it."""
        try:
            with replacing(self.folder / name) as draft, s3.reading(self.url + name) as body:
                with draft.open("wb") as file:
                    shutil.copyfileobj(body, file)
                if digest_of_file(draft) != name.partition(".")[0]:
                    raise _Damaged
        except (FileNotFoundError, _Damaged) as error:
            if isinstance(error, _Damaged):
                self._mark_of(name).touch()
            self._seen.discard(name)
            return False
        self._mark_of(name).unlink(missing_ok=True)
        return True

    def contents(self) -> Iterator[tuple[str, int, float]]:
        prefix = s3.split(self.url)[1]
        for entry in s3.objects(self.url):
            yield entry["Key"].removeprefix(prefix), entry["Size"], entry["LastModified"].timestamp()

    def delete(self, name: str) -> None:
        s3.delete(self.url + name)
        self._seen.discard(name)
        self._cache.delete(name)
        self._mark_of(name).unlink(missing_ok=True)

    def _mark_of(self, name: str) -> Path:
        """The object stays, since the fault may have been in the download, and it may be the only copy."""
        return self.folder / f".{name}.damaged"

    @property
    def _cache(self) -> Store:
        return Store(self.folder)
