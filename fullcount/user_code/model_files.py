"""A trained model as one zip file, with the project's modules that it runs. Equal models give equal bytes.

It is a skops file where skops can hold the model, and else it has a pickle inside.
"""

import io
import json
import os
import pickle
import sys
import zipfile
from collections.abc import Iterable
from importlib.machinery import PathFinder
from pathlib import Path
from types import FunctionType, ModuleType
from typing import IO, Any

import cloudpickle
import skops.io

from fullcount.user_code.imports import sources_of
from fullcount.user_code.loader import make_importable
from fullcount.user_code.saved_code import CODE, SavedCode

SKOPS, PICKLE = ".skops", ".pickle"
PICKLED = "model.pkl"
_INDEX, _MODULES, _BEFORE_REFIT = "schema.json", "modules.json", "before_refit"
Members = dict[str, bytes]


def save_model(root: Path, model: object, path: Path, before_refit: Path | None = None) -> None:
    """The path's suffix chooses the format. `before_refit` is the file of the model to evaluate in its place."""
    members, modules = _as_skops(root, model) if path.suffix == SKOPS else _as_pickle(root, model)
    members |= _project_code(root, modules) | ({_BEFORE_REFIT: before_refit.read_bytes()} if before_refit else {})
    with zipfile.ZipFile(path, "w") as target:
        for name, content in members.items():
            target.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def load_model(root: Path, scratch: Path, path: Path, code_in: Path | None = None, before_refit: bool = False) -> Any:
    """Load a model from our own store, with the code that is in its file or in `code_in`, whatever the project has."""
    with zipfile.ZipFile(path) as archive:
        if before_refit and _BEFORE_REFIT in archive.namelist():
            path = scratch / f"{path.stem}-{os.getpid()}.{_BEFORE_REFIT}"
            path.write_bytes(archive.read(_BEFORE_REFIT))
            return load_model(root, scratch, path)
    code = _saved_code(code_in or path)
    make_importable(root)
    # While nothing differs the project's own modules serve, so that its functions know the model's classes.
    if all((file := root / name.partition("/")[2]).is_file() and file.read_bytes() == code[name] for name in code):
        return _read(path)
    folder = scratch / f"{(code_in or path).name}-{os.getpid()}"
    write_members(code, folder)
    with SavedCode(root, folder).in_force():
        return _read(path)


def modules_and_code(root: Path, path: Path) -> tuple[list[str], Members]:
    """Return the modules that a model's file names, and the files of the project that it runs."""
    with zipfile.ZipFile(path) as archive:
        modules = json.loads(archive.read(_MODULES)) if path.suffix == PICKLE else _modules_of_types(path.read_bytes())
    return modules, _saved_code(path) or _project_code(root, modules)  # files of version 0.1.0 have no code


def write_members(members: Members, folder: Path) -> None:
    for name, content in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _read(path: Path) -> Any:
    """Its types are trusted because the project's own code made it."""
    with zipfile.ZipFile(path) as archive:
        if PICKLED in archive.namelist():
            return pickle.loads(archive.read(PICKLED))
    return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))


def _saved_code(path: Path) -> Members:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.startswith(f"{CODE}/")}


def _project_code(root: Path, modules: Iterable[str]) -> Members:
    files = (f"{module.replace('.', '/')}{ending}" for module in modules for ending in (".py", "/__init__.py"))
    paths = {path for file in files if (root / file).is_file() for path in sources_of(root, file)}
    inside = sorted(path for path in paths if path.is_relative_to(root))
    return {f"{CODE}/{path.relative_to(root).as_posix()}": path.read_bytes() for path in inside}


def _as_skops(root: Path, model: object) -> tuple[Members, list[str]]:
    """skops alone writes memory addresses, and names its members at random."""
    saved = skops.io.dumps(model)
    if nameless := _not_importable(root).keys() & (modules := _modules_of_types(saved)):
        raise ImportError(f"No other process could import {nameless.pop()}.")
    with zipfile.ZipFile(io.BytesIO(saved)) as source:
        numbers: dict[int, int] = {}
        names: dict[str, str] = {}
        members = set(source.namelist())

        def renumber(node: dict[str, Any]) -> dict[str, Any]:
            if isinstance(node.get("__id__"), int):
                node["__id__"] = numbers.setdefault(node["__id__"], len(numbers) + 1)
            if isinstance(file := node.get("file"), str) and file in members:
                node["file"] = names.setdefault(file, f"{len(names)}{Path(file).suffix}")
            return node

        index = json.dumps(json.loads(source.read(_INDEX), object_hook=renumber))
        return {_INDEX: index.encode()} | {new: source.read(old) for old, new in names.items()}, modules


def _modules_of_types(saved: bytes) -> list[str]:
    return sorted({name.rpartition(".")[0] for name in skops.io.get_untrusted_types(data=saved)})


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def persistent_id(self, value: object) -> None:
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif module := getattr(value if isinstance(value, type | FunctionType) else type(value), "__module__", None):
            self.modules.add(module)


def _as_pickle(root: Path, model: object) -> tuple[Members, list[str]]:
    for module in _not_importable(root).values():
        cloudpickle.register_pickle_by_value(module)
    pickler = _Pickler(content := io.BytesIO())
    pickler.dump(model)
    modules = sorted(pickler.modules)
    return {PICKLED: content.getvalue(), _MODULES: json.dumps(modules).encode()}, modules


def _not_importable(root: Path) -> dict[str, ModuleType]:
    """Return the project's modules that were loaded by their path, like my-model.py."""
    files = {name: str(getattr(module, "__dict__", {}).get("__file__")) for name, module in list(sys.modules.items())}
    own = (name for name, file in files.items() if file.startswith(f"{root}{os.sep}") and "." not in name)
    return {name: sys.modules[name] for name in own if not PathFinder.find_spec(name)}
