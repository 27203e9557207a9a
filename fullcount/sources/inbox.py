"""The files that have been delivered for a feed."""

import glob
import os
import re
import stat
import time
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from fullcount.project.base import expand_variables
from fullcount.project.feed import Feed
from fullcount.project.file_pattern import FilePattern
from fullcount.store import s3

MANIFEST_SUFFIX = ".manifest.json"
_NEVER_A_PART = re.compile(
    r"^(~\$|\.)|(~|\.(manifest\.json|part|partial|filepart|crdownload|download|te?mp|bak|old|orig|swp|lock"
    r"|md5|sha1|sha256|sha512|crc|sig|asc|done|ok|ready|complete|trg|inprogress|uploading|_copying_))$"
    r"|\.(part|partial|te?mp|bak)\.\w+$|:zone\.identifier$"
    r"|^(_success|_(common_)?metadata|_(started|committed)_\d+|thumbs\.db|desktop\.ini)$",
    re.IGNORECASE,
)
_EXTENSIONS = re.compile(r"(\.[A-Za-z][A-Za-z0-9]{0,6})?(\.(gz|gzip|zip|bz2|xz|zst))?$", re.IGNORECASE)
# File systems keep times coarsely, so a file this new can change again without its stamp changing.
_STAMP_RESOLUTION = 2.0


class Delivered(NamedTuple):
    path: str  # as the pattern spells it: relative to the project, or absolute
    size: int
    changed_at: float
    stamp: str  # empty while the file is too new for its stamp to prove anything
    stated_time: datetime | None = None

    @property
    def is_manifest(self) -> bool:
        return self.path.endswith(MANIFEST_SUFFIX)


@dataclass(frozen=True)
class Listing:
    files: list[Delivered] = field(default_factory=list)  # manifests too
    notices: list[str] = field(default_factory=list)  # about files that match, yet belong to no partition


def is_sidecar_or_temporary(name: str) -> bool:
    return bool(_NEVER_A_PART.search(name))


def part_name(file: str) -> str:
    """Return a file's name without the extensions that only say how it is written."""
    return _EXTENSIONS.sub("", file, count=1)


def look_at(root: Path, path: str) -> Delivered | None:
    """Return the file's present state, or None if it is not there."""
    try:
        state = os.stat(os.path.join(root, path))  # noqa: PTH116, PTH118 - one call per file and plan
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(state.st_mode):
        return None
    # Unlike the time of modification, the time of change cannot be set back by a copying tool.
    is_sure = time.time() - state.st_ctime > _STAMP_RESOLUTION
    stamp = f"{state.st_size}:{state.st_mtime_ns}:{state.st_ctime_ns}:{state.st_ino}" if is_sure else ""
    return Delivered(path, state.st_size, state.st_ctime, stamp)


def pattern_of(feed: Feed) -> FilePattern:
    return _pattern(expand_variables(feed.files))


@lru_cache(maxsize=1024)
def _pattern(text: str) -> FilePattern:
    return FilePattern(text if text.startswith(s3.SCHEME) else os.path.normpath(os.path.expanduser(text)))  # noqa: PTH111


def list_files(root: Path, feed: Feed, project_zone: ZoneInfo) -> Listing:
    pattern = pattern_of(feed)
    is_remote = pattern.text.startswith(s3.SCHEME)
    zone = ZoneInfo(feed.timezone) if feed.timezone else project_zone
    listing = Listing()
    found = _objects(pattern) if is_remote else _paths(root, pattern)
    by_part_name: dict[str, re.Match[str]] | None = None
    for path, listed in sorted(found.items()):
        described = path.removesuffix(MANIFEST_SUFFIX)
        match = pattern.match(described)
        if not match and described not in found:  # a manifest may lack its file's extension, or only the .gz
            if by_part_name is None:
                by_part_name = {part_name(other): its for other in found if (its := pattern.match(other))}
            match = by_part_name.get(described) or by_part_name.get(part_name(described))
        if not match or is_sidecar_or_temporary(described.rpartition("/")[2]):
            continue
        if (shown := path.encode(errors="replace").decode()) != path:
            listing.notices.append(f"{shown} is not loaded: its name is not UTF-8. Rename it.")
            continue
        try:
            stated = pattern.time_of(match, zone) if feed.every else None
        except ValueError:
            listing.notices.append(f"{path} is not loaded: its name states no real date.")
            continue
        if file := listed or look_at(root, path):
            listing.files.append(Delivered(path, file.size, file.changed_at, file.stamp, stated))
    return listing


def _paths(root: Path, pattern: FilePattern) -> dict[str, Delivered | None]:
    stem = re.sub(r"(?<=[^/])(\.\w+)+$", "", pattern.glob)
    wide = stem if stem.endswith("*") else f"{stem}*"  # to see manifests too
    return dict.fromkeys(glob.iglob(wide, root_dir=root, recursive=True))  # noqa: PTH207 - it may be absolute


def _objects(pattern: FilePattern) -> dict[str, Delivered | None]:
    start = re.split(r"[*?\[]", pattern.glob)[0]
    found: dict[str, Delivered | None] = {}
    for entry in s3.objects(start):
        url = f"{s3.SCHEME}{s3.split(start)[0]}/{entry['Key']}"
        found[url] = Delivered(url, entry["Size"], entry["LastModified"].timestamp(), entry["ETag"])
    return found
