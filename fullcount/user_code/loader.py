"""Load functions and schemas from the project's own Python files."""

import importlib
import importlib.util
import sys
import traceback
from functools import partial
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from fullcount.digests import digest_of_text
from fullcount.errors import FullcountError, suggestion

OUR_PACKAGES = ("fullcount", "fullcount_cli", "orchestration_assets", "asset_checks", "sensors")
_LONGEST_TRACEBACK = 6000


class _SourceOnly(SourceFileLoader):
    """A cached .pyc can outlive an edit that kept the file's size and second, and the key names the source."""

    def path_stats(self, path: str) -> dict[str, Any]:
        raise OSError  # so the loader neither reads a cache nor writes one


def _finder(root: Path, folder: str) -> FileFinder:
    path = Path(folder)
    if not path.is_relative_to(root) or "site-packages" in path.parts or not path.is_dir():
        raise ImportError
    return FileFinder(folder, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_SourceOnly, [".py"]))


def make_importable(root: Path) -> None:
    """Put the project last on the path, so that its modules shadow neither ours nor a library."""
    if str(root) not in sys.path:
        sys.path_hooks.insert(0, partial(_finder, root))
        sys.path.append(str(root))
        importlib.invalidate_caches()


def forget_modules(root: Path) -> None:
    """Have the project's modules run again when they are next imported."""
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        if _is_users(file, root) and name.split(".")[0] not in OUR_PACKAGES:
            del sys.modules[name]


def load(root: Path, reference: str) -> Any:
    """Return what `file.py:name` refers to."""
    file, _, name = reference.rpartition(":")
    make_importable(root)
    module = _module(root, file)
    if not hasattr(module, name):
        public = [other for other in vars(module) if not other.startswith("_")]
        raise FullcountError(f"{file} has no `{name}`. {suggestion(name, public)}")
    return getattr(module, name)


def describe_error(error: BaseException, root: Path) -> str:
    """Say in one message what went wrong, and at which line of the user's code."""
    if isinstance(error, FullcountError):
        return str(error)
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, ImportError | AttributeError):
        for package in OUR_PACKAGES:
            if package in text and (root / f"{package}.py").exists():
                text += f". {package}.py has the name of one of fullcount's own packages: rename the file"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if _is_users(frame.filename, root):
            return f"{Path(frame.filename).relative_to(root)} line {frame.lineno}: {text}"
    return text


def traceback_of(error: BaseException, root: Path) -> str:
    """Return the traceback from where the user's code begins. An error in our own words has none."""
    place = error.__traceback__
    while place and not _is_users(place.tb_frame.f_code.co_filename, root):
        place = place.tb_next
    if not place and isinstance(error, FullcountError):
        cause = traceback_of(error.__context__, root) if error.__context__ else ""
        return cause if str(root) in cause else ""
    lines = traceback.format_exception(type(error), error, place or error.__traceback__)
    return "".join(lines).rstrip()[-_LONGEST_TRACEBACK:]


def _is_users(file: str, root: Path) -> bool:
    return Path(file).is_relative_to(root) and "site-packages" not in Path(file).parts


def _module(root: Path, file: str) -> ModuleType:
    path = (root / file).resolve()
    if not path.is_file():
        raise FullcountError(f"{file} does not exist in {root}.")
    # Under its own name where that is free, so that classes in a saved model can be found again.
    name = ".".join(Path(file).with_suffix("").parts)
    if all(part.isidentifier() for part in name.split(".")) and _is_found_at(name.partition(".")[0], root):
        return importlib.import_module(name)
    name = f"project_{digest_of_text(str(path))[:12]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path, loader=_SourceOnly(name, str(path)))
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _is_found_at(top_name: str, root: Path) -> bool:
    spec = importlib.util.find_spec(top_name)
    places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    return any(Path(place).parent == root for place in places)
