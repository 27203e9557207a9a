"""What code may look at besides its inputs and files: variables, folders' lists of names, and whether a file exists.

Each look is recorded with a digest of what was seen, and a result is reused only while that stays the same.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from fullcount.digests import digest_of

VARIABLE, FOLDER, FILE = "variable", "folder", "file"
ENTRIES = "entries"  # of a folder, with their sizes and times
ANYTHING = "the"  # as in "the program": what was seen cannot be told, so it is never the same
_OURS = {".fullcount", "published", "__pycache__"}

_of_this_task: set[str] = set()
_of_modules: set[str] = set()  # a module runs once, and what it saw then bears on every later task


def note_look(look: str, is_by_a_module: bool) -> None:
    (_of_modules if is_by_a_module else _of_this_task).add(look)


def take_looks(root: Path) -> dict[str, str]:
    """Return the looks since the last call. They are digested only now, so that a task's own writes are no news."""
    looks = sorted(_of_this_task | _of_modules)
    _of_this_task.clear()
    return {look: seen_now(root, look) for look in looks}


def forget_looks() -> None:
    _of_modules.clear()


def seen_now(root: Path, look: str) -> str:
    """`look` is one of those words, a space, and a name."""
    what, _, name = look.partition(" ")
    try:
        if what == VARIABLE:
            return digest_of(os.environ.get(name))[:16]
        if what == FILE:
            return digest_of(_state(root / name))[:16]
        paths = sorted(path for path in (root / name).iterdir() if path.name not in _OURS)
        return digest_of([(path.name, _state(path) if what == ENTRIES else None) for path in paths])[:16]
    except OSError as error:
        return type(error).__name__


def _state(path: Path) -> object:
    target = str(path.readlink()) if path.is_symlink() else ""
    return target, path.exists() and (path.is_dir() or (path.stat().st_size, path.stat().st_mtime_ns))


def is_as_seen(root: Path, looked_at: Mapping[str, str]) -> bool:
    return all(not look.startswith(ANYTHING) and seen_now(root, look) == digest for look, digest in looked_at.items())
