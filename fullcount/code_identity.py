"""The code and the libraries that decide a result, found without running anything."""

import ast
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from fullcount import __version__
from fullcount.digests import digest_of_file, digest_of_text
from fullcount.errors import FullcountError


def text_of(root: Path, setting: str) -> str:
    """Return the content of a project's SQL or template file."""
    try:
        return (root / setting).read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise FullcountError(f"{setting} does not exist in {root}.") from None
    except UnicodeDecodeError:
        raise FullcountError(f"{setting} is not UTF-8 text. Save it as UTF-8.") from None


def sql_of(root: Path, setting: str) -> tuple[str, dict[str, str]]:
    """Return the query that a `sql:` setting names or holds, and its part of a key."""
    is_file = setting.strip().lower().endswith(".sql")
    query = text_of(root, setting.strip()) if is_file else setting
    return query, {f"code {setting.strip() if is_file else 'in the project file'}": digest_of_text(query)}


def python_parts(root: Path, reference: str) -> dict[str, str]:
    """Return the digests of a file and of the project's modules that it imports, and its libraries' versions."""
    file = reference.rpartition(":")[0]
    if not (root / file).is_file():
        raise FullcountError(f"{file} does not exist in {root}.")
    parts, libraries = {"function": reference}, set()
    waiting, seen = [root / file], set()
    while waiting:
        path = waiting.pop()
        if path in seen:
            continue
        seen.add(path)
        parts[f"code {path.relative_to(root) if path.is_relative_to(root) else path}"] = digest_of_file(path)
        for folder, name in _imports(root, path):
            waiting += _module_files(folder, name)
            libraries.add(name.partition(".")[0])
    return parts | library_parts(sorted(libraries - sys.stdlib_module_names - {""}))


def library_parts(modules: Iterable[str]) -> dict[str, str]:
    """Return the installed versions of the distributions that provide some top-level modules."""
    found = {f"library {module}": version for module in modules if (version := _version_of(module))}
    return found | {"library fullcount": __version__}


@cache
def _version_of(module: str) -> str | None:
    try:
        return metadata.version(module)
    except metadata.PackageNotFoundError:
        # As for sklearn. `packages_distributions` gives the same answer, twenty times slower.
        starts = (f"\n{module}/", f"\n{module}.")
        for distribution in metadata.distributions():
            files = "\n" + (distribution.read_text("RECORD") or "")
            if any(start in files for start in starts):
                return distribution.version
        return None


def _imports(root: Path, path: Path) -> Iterator[tuple[Path, str]]:
    """Yield each name that a file may import, with the folder that the name starts from."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return  # running the file reports it, with its line
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((root, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            folder = path.parents[node.level - 1] if node.level else root
            yield from ((folder, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            names = (arg.value for arg in node.args[:1] if isinstance(arg, ast.Constant))
            yield from ((root, name) for name in names if isinstance(name, str))


def _module_files(folder: Path, name: str) -> Iterator[Path]:
    for part in name.split("."):
        folder /= part
        yield from (path for path in (folder / "__init__.py", folder.with_name(f"{part}.py")) if path.is_file())
