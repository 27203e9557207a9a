"""Which of the project's Python files a file may run, found by reading them."""

import ast
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

_IMPORTERS = {"import_module", "__import__"}
_LOADERS = _IMPORTERS | {"exec", "run_path", "run_module", "spec_from_file_location", "addsitedir"}


def sources_of(root: Path, file: str) -> dict[Path, ast.Module]:
    """Return a file, the packages that it lies in, and the project's modules that these may import."""
    found: dict[Path, ast.Module] = {}
    waiting = [*_module_files(root, ".".join(Path(file).parent.parts)), root / file]
    has_all = False
    while waiting:
        if (path := waiting.pop()) in found or not path.is_file():
            continue
        found[path] = tree = _parsed(path.read_bytes())
        waiting += (module for folder, name in _imports(root, path, tree) for module in _module_files(folder, name))
        if not has_all and _chooses_code_as_it_runs(tree):
            waiting += _python_files(root)
            has_all = True
    return found


@lru_cache(maxsize=256)
def _parsed(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.parse("")  # running the file reports it, with its line


def _imports(root: Path, path: Path, tree: ast.Module) -> Iterator[tuple[Path, str]]:
    """Yield each name that a file may import, with the folder that the name starts from."""
    for level, name in imported_names(tree):
        if not level:
            yield from ((folder, name) for folder in dict.fromkeys([root, path.parent]))  # a script sees its neighbours
        elif level <= len(path.parents):
            yield path.parents[level - 1], name


@lru_cache(maxsize=256)
def imported_names(tree: ast.Module) -> list[tuple[int, str]]:
    names: list[tuple[int, str]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names += ((node.level, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names)
        elif isinstance(node, ast.Call) and (name := _plainly_imported(node)):
            names.append((0, name))
    return names


def _plainly_imported(call: ast.Call) -> str | None:
    match call.args:
        case [ast.Constant(value=str(name))] if name_called(call) in _IMPORTERS:
            return name
    return None


def name_called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


@lru_cache(maxsize=256)
def _chooses_code_as_it_runs(tree: ast.Module) -> bool:
    return any(
        (isinstance(node, ast.Call) and name_called(node) in _LOADERS and not _plainly_imported(node))
        or (isinstance(node, ast.Attribute) and node.attr == "path" and ast.unparse(node) == "sys.path")
        for node in ast.walk(tree)
    )


def hands_out_code(tree: ast.Module) -> bool:
    """Say whether a module defines a class, or uses a function other than by calling it."""
    nodes = list(ast.walk(tree))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    functions = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    return any(
        isinstance(node, ast.ClassDef)
        or (isinstance(node, ast.Call) and name_called(node) == "FunctionTransformer")
        or (isinstance(node, ast.Name) and node.id in functions and node not in called)
        for node in nodes
    )


def _python_files(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
        folders[:] = sorted(name for name in folders if not (is_environment or name.startswith(".")))
        yield from (Path(folder, name) for name in sorted(files) if name.endswith(".py"))


def _module_files(folder: Path, name: str) -> Iterator[Path]:
    for part in filter(None, name.split(".")):
        folder /= part
        yield from (path for path in (folder / "__init__.py", folder.with_name(f"{part}.py")) if path.is_file())
