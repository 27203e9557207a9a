"""Notice when the user's Python opens a file or a connection that it has not declared.

This guards against mistakes and is no sandbox: compiled code and child processes raise no audit events.
"""

import os
import site
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from fullcount.errors import FullcountError

_NETWORK_EVENTS = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"}
_SYSTEM_FOLDERS = ("/dev", "/proc", "/sys", "/etc", "/usr", "/lib", "/System", "/Library")
_CODE_SUFFIXES = (".py", ".pyc", ".so")


@dataclass
class _Watch:
    root: Path
    allowed: set[str]
    may_connect: bool
    breaches: list[FullcountError] = field(default_factory=list)


_watches: list[_Watch] = []


@contextmanager
def only_declared_reads(root: Path, files: tuple[str, ...], may_connect: bool) -> Iterator[None]:
    _install()
    watch = _Watch(root, {os.path.realpath(root / file) for file in files}, may_connect)
    _watches.append(watch)
    try:
        yield
    finally:
        _watches.pop()
        if watch.breaches:  # also if the user's code caught the error, or wrapped it
            raise watch.breaches[0]


@cache
def _install() -> None:
    sys.addaudithook(_hear)  # a hook cannot be removed, so one serves the whole process


@cache
def _library_folders() -> tuple[Path, ...]:
    home = Path.home()
    folders: list[str | Path] = [
        sys.prefix,
        sys.base_prefix,
        *site.getsitepackages(),
        site.getusersitepackages(),
        *_SYSTEM_FOLDERS,
    ]
    return tuple(Path(folder).resolve() for folder in (*folders, home / ".cache", home / ".config"))


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watches:
        return
    watch = _watches[-1]
    if event in _NETWORK_EVENTS and not watch.may_connect:
        _breach(
            watch,
            "uses the network. Fetch the data into a feed; or declare `uses: [network]`, and it is never reused",
        )
    elif event in ("open", "sqlite3.connect") and isinstance(arguments[0], str | bytes | os.PathLike):
        name = os.path.realpath(os.fsdecode(arguments[0]))
        path = Path(name)
        if name in watch.allowed or name.endswith(_CODE_SUFFIXES) or _is_a_librarys(path, watch.root):
            return
        if not path.is_file() or (event == "open" and arguments[2] & os.O_TRUNC):
            watch.allowed.add(name)  # it may read back what it writes
        elif event != "open" or arguments[2] & os.O_ACCMODE != os.O_WRONLY:
            shown = path.relative_to(watch.root) if path.is_relative_to(watch.root) else path
            _breach(watch, f"reads {shown}, which is not an input. Make it a feed, or declare `reads: [{shown}]`")


def _is_a_librarys(path: Path, root: Path) -> bool:
    """The project may lie inside a system folder, and a virtual environment inside the project."""
    holders = [folder for folder in _library_folders() if path.is_relative_to(folder)]
    if any(part.endswith((".dist-info", ".egg-info")) for part in path.parts):
        return True
    return any(folder.is_relative_to(root) for folder in holders) if path.is_relative_to(root) else bool(holders)


def _breach(watch: _Watch, message: str) -> None:
    places = [
        f"{path.relative_to(watch.root)} line {line}"
        for frame, line in traceback.walk_stack(sys._getframe())
        if (path := Path(frame.f_code.co_filename)).is_relative_to(watch.root) and "site-packages" not in path.parts
    ]
    watch.breaches.append(FullcountError(f"{places[0] if places else 'The function'} {message}."))
    raise watch.breaches[-1]
