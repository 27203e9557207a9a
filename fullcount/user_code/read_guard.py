"""Notice when the user's Python opens a file or a connection that it has not declared.

This guards against mistakes and is no sandbox: compiled code raises no audit events, and only the usual
libraries are made to tell.
"""

import glob
import os
import re
import site
import stat
import sys
import sysconfig
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import wrapt

from fullcount.errors import FullcountError
from fullcount.user_code.compiled_reads import duckdb_queries, tell_of_compiled_reads
from fullcount.user_code.sql_guard import clock_reads_in
from fullcount.user_code.surroundings import ANYTHING, ENTRIES, FILE, FOLDER, VARIABLE, note_look

_NETWORK_EVENTS = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"}
_SYSTEM_FOLDERS = ("/dev", "/proc", "/sys", "/etc", "/usr", "/lib", "/System", "/Library")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_FILE_CLOCK = 5 if sys.platform == "linux" else time.CLOCK_REALTIME  # Linux stamps files by its coarse clock
_USES_THE_NETWORK = "uses the network. Fetch the data into a feed; or declare `uses: [network]`, and it is never reused"
_CODE_SUFFIXES = (".py", ".pyc", ".so")


@dataclass
class _Watch:
    root: Path
    allowed: set[str]
    may_connect: bool
    started_at: int = field(default_factory=lambda: time.clock_gettime_ns(_FILE_CLOCK))
    breaches: list[FullcountError] = field(default_factory=list)
    opened: dict[str, tuple[int, FullcountError]] = field(default_factory=dict)  # by compiled code, with their times
    # Code may do without a file for as long as it is missing. Each has whether a module was loading.
    missing: dict[str, bool] = field(default_factory=dict)


_watches: list[_Watch] = []


@contextmanager
def only_declared_reads(
    root: Path, files: Iterable[str], may_connect: bool, may_read_the_clock: bool
) -> Iterator[None]:
    _install()
    watch = _Watch(root, {os.path.realpath(root / file) for file in files}, may_connect)
    _watches.append(watch)
    try:
        yield
    finally:
        try:
            for query in duckdb_queries(_opened_by_compiled_code):
                watch.breaches += [] if may_read_the_clock else clock_reads_in(query)
                if re.search(r"\b(from|join)\s+glob\s*\(", query, re.IGNORECASE):
                    _note(watch, ANYTHING, "names of files", is_loading=False)
        finally:
            _watches.pop()
        for name, is_loading in watch.missing.items():
            if not _changed_at(name):
                _note(watch, FILE, name, is_loading)
        # Compiled code does not say whether it reads or writes. What it has left unchanged, it has read.
        watch.breaches += [breach for name, (then, breach) in watch.opened.items() if _changed_at(name) == then]
        if watch.breaches:  # also if the user's code caught the error, or wrapped it
            raise watch.breaches[0]


@cache
def _install() -> None:
    """Hooks cannot all be removed, so they serve the whole process and do nothing between tasks."""
    sys.addaudithook(_hear)
    tell_of_compiled_reads(_opened_by_compiled_code, lambda: bool(_watches))
    environment = type(os.environ)
    wrapt.wrap_function_wrapper(environment, "__getitem__", partial(_telling, VARIABLE))
    wrapt.wrap_function_wrapper(environment, "__iter__", partial(_telling, ANYTHING))
    for name in ("exists", "isfile", "isdir", "getsize", "getmtime"):
        wrapt.wrap_function_wrapper(os.path, name, partial(_telling, FILE))
    for name in ("access", "readlink"):
        wrapt.wrap_function_wrapper(os, name, partial(_telling, FILE))
    for name in ("exists", "is_file", "is_dir", "stat"):
        wrapt.wrap_function_wrapper(Path, name, partial(_telling, FILE))


def _telling(
    what: str, function: Callable[..., Any], owner: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    if _watches:
        _look(what, owner if isinstance(owner, Path) else next(iter(arguments), "environment"))
    return function(*arguments, **keywords)


def _look(what: str, subject: Any) -> None:
    """Record what the user's code asks for, itself or through the standard library, but not what a library does."""
    watch, frames = _watches[-1], (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe(2)))
    caller = next((code for code in frames if not _is_plumbing(code.co_filename)), None)
    if caller and _is_the_users(caller.co_filename, watch.root) and isinstance(subject, str | bytes | os.PathLike):
        _note(watch, what, os.fsdecode(subject), _is_loading(watch))


def _note(watch: _Watch, what: str, name: str, is_loading: bool) -> None:
    if what in (FILE, FOLDER, ENTRIES):
        path = Path(os.path.abspath(name))  # noqa: PTH100 - `resolve` would look again
        is_declared = os.path.realpath(path) in watch.allowed and name not in watch.missing
        if is_declared or path.is_relative_to(watch.root / ".fullcount"):
            return
        name = str(path.relative_to(watch.root) if path.is_relative_to(watch.root) else path)
    note_look(f"{what} {name}", is_loading)


def _is_loading(watch: _Watch) -> bool:
    codes = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(code.co_name == "<module>" and _is_the_users(code.co_filename, watch.root) for code in codes)


@cache
def _is_plumbing(file: str) -> bool:
    if "importlib" in file or "tempfile" in file:  # what these look at decides no result
        return False
    is_standard = file.startswith(("<frozen", _STANDARD_LIBRARY)) and "site-packages" not in file
    return is_standard or f"{os.sep}wrapt{os.sep}" in file


def _is_the_users(file: str, root: Path) -> bool:
    return Path(file).is_relative_to(root) and "site-packages" not in file


def _opened_by_compiled_code(given: str) -> None:
    watch = _watches[-1]
    if "://" in given and not given.startswith("file://"):
        watch.breaches += [] if watch.may_connect else [_breach(watch, _USES_THE_NETWORK)]
        return
    path = os.path.realpath(given.removeprefix("file://"))
    inside = [str(Path(folder, file)) for folder, _, files in os.walk(path) for file in files]
    for name in inside or glob.glob(path) or [path]:  # noqa: PTH207 - it is absolute
        if name not in watch.allowed and name not in watch.opened and not _is_a_librarys(Path(name), watch.root):
            if not (changed_at := _changed_at(name)):
                watch.missing[name] = _is_loading(watch)
            elif changed_at < watch.started_at:
                watch.opened[name] = changed_at, _breach(watch, _reads(Path(name), watch.root))


def _is_a_file(name: str) -> bool:
    try:
        return stat.S_ISREG(os.stat(name).st_mode)  # noqa: PTH116 - Path's own is listened to
    except OSError:
        return False


def _changed_at(name: str) -> int:
    try:
        return os.stat(name).st_ctime_ns  # noqa: PTH116 - Path's own is listened to
    except OSError:
        return 0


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
        watch.breaches.append(_breach(watch, _USES_THE_NETWORK))
        raise watch.breaches[-1]
    if event in ("os.listdir", "os.scandir"):
        # `glob` and `os.walk` use it too, but only code that calls it itself gets sizes and times.
        is_direct = event == "os.scandir" and _is_the_users(sys._getframe(1).f_code.co_filename, watch.root)
        _look(ENTRIES if is_direct else FOLDER, arguments[0] or ".")
    elif event in ("subprocess.Popen", "os.system", "os.posix_spawn"):
        _look(ANYTHING, "program")
    elif event in ("open", "sqlite3.connect") and isinstance(arguments[0], str | bytes | os.PathLike):
        given = os.fsdecode(arguments[0])
        is_address = event != "open" and given.startswith("file:")
        name = os.path.realpath(unquote(urlsplit(given).path) if is_address else given)
        path = Path(name)
        if name in watch.allowed or name.endswith(_CODE_SUFFIXES) or _is_a_librarys(path, watch.root):
            return
        if event == "open" and not arguments[2] & os.O_CREAT and not _changed_at(name):
            watch.missing[name] = _is_loading(watch)
        if not _is_a_file(name) or (event == "open" and arguments[2] & os.O_TRUNC):
            watch.allowed.add(name)  # it may read back what it writes
        elif event != "open" or arguments[2] & os.O_ACCMODE != os.O_WRONLY:
            watch.breaches.append(_breach(watch, _reads(path, watch.root)))
            raise watch.breaches[-1]


def _reads(path: Path, root: Path) -> str:
    shown = path.relative_to(root) if path.is_relative_to(root) else path
    return f"reads {shown}, which is not an input. Make it a feed, or declare `reads: [{shown}]`"


def _is_a_librarys(path: Path, root: Path) -> bool:
    """The project may lie inside a system folder, and a virtual environment inside the project."""
    holders = [folder for folder in _library_folders() if path.is_relative_to(folder)]
    if any(part.endswith((".dist-info", ".egg-info")) for part in path.parts):
        return True
    return any(folder.is_relative_to(root) for folder in holders) if path.is_relative_to(root) else bool(holders)


def _breach(watch: _Watch, message: str) -> FullcountError:
    places = [
        f"{Path(frame.f_code.co_filename).relative_to(watch.root)} line {line}"
        for frame, line in traceback.walk_stack(sys._getframe())
        if _is_the_users(frame.f_code.co_filename, watch.root)
    ]
    return FullcountError(f"{places[0] if places else 'The function'} {message}.")
