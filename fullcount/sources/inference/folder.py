"""The files in a folder that could hold a table."""

import os
import re
from pathlib import Path

from fullcount.errors import UsageError
from fullcount.sources.inbox import is_sidecar_or_temporary

_NOT_A_TABLE = re.compile(
    r"(^|/)(read_?me|leeme|leia-?me|lisez-?moi|liesmich|licen[cs]e|changelog|copying|_success|_metadata|_common_metadata"
    r"|makefile|(md5|sha\d+)sums)\b[^/]*$"
    r"|\.(md|rst|pdf|docx?|pptx?|rtf|html?|xml|png|jpe?g|gif|svg|py|r|rmd|ipynb|sh|js|sql|ya?ml|toml|ini|db|lnk|url)$",
    re.IGNORECASE,
)


def paths_in(folder: Path) -> list[str]:
    """Return every file that a pattern could make a part, relative to the folder."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give `--from` the folder in which the files arrive.")
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        inner = Path(parent).relative_to(folder)
        paths += [
            (inner / name).as_posix()
            for name in names
            if not is_sidecar_or_temporary(name) and Path(parent, name).is_file()
        ]
    return sorted(paths)


def may_be_table(path: str) -> bool:
    return not _NOT_A_TABLE.search(path)
