"""Run the modules that were saved with a model, while the project has other modules of the same names."""

import builtins
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import wrapt

from fullcount.user_code.loader import OUR_PACKAGES

CODE = "code"  # the folder of modules, in a model's file and in MLflow's format alike
_swapping = threading.RLock()


class SavedCode:
    """Its modules are in `sys.modules` only while it is in force. Their own later imports put it in force again."""

    def __init__(self, root: Path, folder: Path, hides_the_project: bool = False) -> None:
        """`hides_the_project` makes every module of the project unknown meanwhile, as it is on another machine."""
        self._root, self._folder, self._hides_the_project = f"{root}{os.sep}", f"{folder}{os.sep}", hides_the_project
        self._names = {part for file in folder.rglob("*.py") for part in file.relative_to(folder).with_suffix("").parts}
        self._modules: dict[str, ModuleType] = {}
        self._path = [str(folder / CODE)]

    @contextmanager
    def in_force(self) -> Iterator[None]:
        with _swapping:
            if self in sys.meta_path:
                yield
                return
            path, theirs = list(sys.path), self._take(self._root, everything=self._hides_the_project)
            kept = (entry for entry in path if not (self._hides_the_project and _lies_in(self._root, entry)))
            sys.path[:] = [*self._path, *kept]
            sys.modules.update(self._modules)
            sys.meta_path.insert(0, self)
            try:
                yield
            finally:
                sys.meta_path.remove(self)
                self._path = list(dict.fromkeys(entry for entry in sys.path if _lies_in(self._folder, entry)))
                self._modules, sys.path[:] = self._take(self._folder), path
                sys.modules.update(theirs)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.partition(".")[0] in self._names else None
        if not (spec and spec.origin and spec.origin.startswith(self._folder) and spec.origin.endswith(".py")):
            return None
        spec.loader = _Loader(name, spec.origin, self._import)
        return spec

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if level or name.partition(".")[0] in self._names:
            with self.in_force():
                return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(name, globals, locals, fromlist, level)
        return _Importlib(self) if module is importlib else module

    def _take(self, folder: str, everything: bool = False) -> dict[str, ModuleType]:
        tops = {name: name.partition(".")[0] for name in list(sys.modules)}
        names = (name for name, top in tops.items() if top in self._names or (everything and top not in OUR_PACKAGES))
        found = [name for name in names if any(_lies_in(folder, place) for place in _places(sys.modules[name]))]
        return {name: sys.modules.pop(name) for name in found}


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, importer: Callable[..., Any]) -> None:
        super().__init__(name, path)
        self._importer = importer

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._importer}
        exec(self.source_to_code(self.get_data(self.path), self.path), vars(module))


class _Importlib(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """`import_module` does not go through `__import__`."""

    def __init__(self, code: SavedCode) -> None:
        super().__init__(importlib)
        self._self_code = code

    def import_module(self, name: str, package: str | None = None) -> ModuleType:
        with self._self_code.in_force():
            return importlib.import_module(name, package)


def _places(module: ModuleType) -> list[str]:
    values = getattr(module, "__dict__", {})
    # A folder without __init__.py has no file, and its list of folders is worked out anew whenever it is read.
    return [values["__file__"]] if values.get("__file__") else list(getattr(values.get("__path__"), "_path", ()))


def _lies_in(folder: str, place: object) -> bool:
    """An environment inside the project is no part of it."""
    path = f"{place}{os.sep}"
    is_installed = "site-packages" in path or (path.startswith(sys.base_prefix) and sys.base_prefix.startswith(folder))
    return path.startswith(folder) and not is_installed
