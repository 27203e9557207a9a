"""The code and the libraries that decide a result, found without running anything."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from fullcount import __version__
from fullcount.digests import digest_of_file, digest_of_text
from fullcount.errors import FullcountError
from fullcount.user_code.imports import hands_out_code, imported_names, sources_of

# The last release that changed what a model or a job comes out as. To move it retrains and resubmits them all.
_RESULTS_SINCE = "0.1.0"
THIS_RELEASE = {"library fullcount": __version__}  # for the keys of what can be made again with no side effect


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
    sources = sources_of(root, file)
    libraries = {name.partition(".")[0] for tree in sources.values() for _, name in imported_names(tree)}
    code = {f"code {p.relative_to(root) if p.is_relative_to(root) else p}": digest_of_file(p) for p in sources}
    return {"function": reference} | code | library_parts(sorted(libraries - sys.stdlib_module_names - {""}))


def saved_code_parts(root: Path, reference: str) -> dict[str, str]:
    """Return the code that a model from this function may run. Its file only names classes and functions."""
    if not any(map(hands_out_code, sources_of(root, reference.rpartition(":")[0]).values())):
        return {}
    return {part: digest for part, digest in python_parts(root, reference).items() if part != "function"}


def library_parts(modules: Iterable[str]) -> dict[str, str]:
    """Return the installed versions of the distributions that provide some top-level modules."""
    found = {f"library {module}": version for module in modules if (version := _version_of(module))}
    return found | {"library fullcount": _RESULTS_SINCE}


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


def origin_of(setting: str) -> str:
    return setting.strip() if setting.strip().lower().endswith(".sql") else "The SQL"
