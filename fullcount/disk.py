"""Writes that are whole or absent after a crash, and locks that die with their process."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_RESERVE, _RESERVE_BYTES = "reserve", 1 << 19


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write. On success it takes the target's place in one rename."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield draft
        sync(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold an exclusive lock. Without `wait`, raise BlockingIOError if another holder has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def says(marker: Path, version: str) -> bool:
    return marker.exists() and marker.read_text() == version


def is_full(folder: Path) -> bool:
    """Say whether too little room is left for a run to record anything."""
    try:
        usage = shutil.disk_usage(folder)
    except OSError:
        return False
    return usage.total > 0 and usage.free < 4 * _RESERVE_BYTES  # some network file systems state no size


def keep_reserve(folder: Path) -> None:
    """SQLite needs room even to read, so some is set aside for the clean-up of a full disk."""
    with suppress(OSError):
        if not (folder / _RESERVE).exists() and not is_full(folder):
            (folder / _RESERVE).write_bytes(os.urandom(_RESERVE_BYTES))  # zeros may take no room


def release_reserve(folder: Path) -> None:
    (folder / _RESERVE).unlink(missing_ok=True)
