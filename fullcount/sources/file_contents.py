"""A delivered file's bytes, on this machine or on S3, and the proof that they are the ones that were pinned."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fullcount.digests import digest_of_file
from fullcount.errors import FullcountError
from fullcount.records import Source
from fullcount.sources.inbox import look_at
from fullcount.store import s3

_CHUNK = 1 << 20


def digest_of_source(root: Path, path: str) -> str:
    if not path.startswith(s3.SCHEME):
        return digest_of_file(root / path)
    digest = hashlib.sha256()
    with s3.reading(path) as body:
        while chunk := body.read(_CHUNK):
            digest.update(chunk)
    return digest.hexdigest()


def is_there(root: Path, source: Source) -> bool:
    return s3.exists(source.path) if source.path.startswith(s3.SCHEME) else bool(look_at(root, source.path))


@contextmanager
def at_hand(root: Path, sources: Sequence[Source], scratch: Path) -> Iterator[dict[str, Path]]:
    """Yield a local file for each source. The key names the bytes that were hashed, so any others are an error."""
    with ExitStack() as downloads:
        paths = {}
        try:
            for source in sources:
                paths[source.path] = root / source.path
                if source.path.startswith(s3.SCHEME):
                    folder = downloads.enter_context(tempfile.TemporaryDirectory(dir=scratch))
                    paths[source.path] = Path(folder, Path(source.path).name)
                    with s3.reading(source.path) as body, paths[source.path].open("wb") as file:
                        shutil.copyfileobj(body, file, _CHUNK)
            yield paths
        except FileNotFoundError:
            if gone := [source for source in sources if not is_there(root, source)]:
                raise FullcountError(f"{Path(gone[0].path).name} disappeared while it was being read.") from None
            raise
        for source in sources:
            path = paths[source.path]
            now = look_at(root, str(path))
            if not now or not ((source.stamp and now.stamp == source.stamp) or digest_of_file(path) == source.digest):
                raise FullcountError(f"{path.name} changed while it was being read. Run again when it is complete.")
