"""The way in: read one delivered file, whatever its format."""

from collections.abc import Iterator
from pathlib import Path

from fullcount.project.feed import Feed
from fullcount.readers.delimited import read_delimited
from fullcount.readers.rows import Rows, Tally

# Top-level modules whose version can change what a file is read as.
LIBRARIES = ("pyarrow",)


def read_file(path: Path, feed: Feed, tally: Tally) -> Iterator[Rows]:
    """Yield the file's rows and fill in the tally. Raise BadInput if it cannot be read to its end.

    The feed's `columns` and `timezone` must be filled in.
    """
    with path.open("rb") as stream:
        yield from read_delimited(stream, path.name, feed, tally)
