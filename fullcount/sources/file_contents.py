"""A delivered file's bytes, and the proof that they are the ones that were pinned."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fullcount.digests import digest_of_file
from fullcount.errors import FullcountError
from fullcount.project.feed import Feed
from fullcount.records import Source
from fullcount.sources.folders.local import LocalFolder
from fullcount.sources.folders.protocol import scratch_folders
from fullcount.sources.inbox import folder_of


def is_there(root: Path, feed: Feed, source: Source) -> bool:
    return bool(folder_of(root, feed, source.path).look_at(source.path))


@contextmanager
def at_hand(root: Path, feed: Feed, sources: Sequence[Source], scratch: Path) -> Iterator[dict[str, Path]]:
    """Yield a local file for each source. The key names the bytes that were hashed, so any others are an error."""
    with scratch_folders(scratch) as new_folder:
        try:
            paths = {one.path: folder_of(root, feed, one.path).fetch(one.path, new_folder) for one in sources}
            yield paths
        except FileNotFoundError:
            if gone := [source for source in sources if not is_there(root, feed, source)]:
                raise FullcountError(f"{Path(gone[0].path).name} disappeared while it was being read.") from None
            raise
        for source in sources:
            path = paths[source.path]
            now = LocalFolder(root).look_at(str(path))
            if not now or not ((source.stamp and now.stamp == source.stamp) or digest_of_file(path) == source.digest):
                raise FullcountError(f"{path.name} changed while it was being read. Run again when it is complete.")
