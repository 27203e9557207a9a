"""The files that have been delivered for a feed."""

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo

from fullcount.outside.remote import split_password
from fullcount.project.feed import Feed
from fullcount.project.file_pattern import FilePattern
from fullcount.sources.folders.addresses import folder_at
from fullcount.sources.folders.protocol import Delivered, Folder

MANIFEST_SUFFIX = ".manifest.json"
_NEVER_A_PART = re.compile(
    r"^(~\$|\.)|(~|\.(manifest\.json|part|partial|filepart|crdownload|download|te?mp|bak|old|orig|swp|lock"
    r"|md5|sha1|sha256|sha512|crc|sig|asc|done|ok|ready|complete|trg|inprogress|uploading|_copying_))$"
    r"|\.(part|partial|te?mp|bak)\.\w+$|:zone\.identifier$"
    r"|^(_success|_(common_)?metadata|_(started|committed)_\d+|thumbs\.db|desktop\.ini)$",
    re.IGNORECASE,
)
_EXTENSIONS = re.compile(r"(\.[A-Za-z][A-Za-z0-9]{0,6})?(\.(gz|gzip|zip|bz2|xz|zst))?$", re.IGNORECASE)


@dataclass(frozen=True)
class Listing:
    files: list[Delivered] = field(default_factory=list)  # manifests too
    notices: list[str] = field(default_factory=list)  # about files that match, yet belong to no partition


def is_sidecar_or_temporary(name: str) -> bool:
    return bool(_NEVER_A_PART.search(name))


def part_name(file: str) -> str:
    """Return a file's name without the extensions that only say how it is written."""
    return _EXTENSIONS.sub("", file, count=1)


def folder_of(root: Path, feed: Feed, path: str) -> Folder:
    """Return the place of a path or a pattern. One of an earlier declaration may be elsewhere than the feed now is."""
    is_own = pattern_of(feed).text.split("/")[:3] == path.split("/")[:3]
    return folder_at(root, path, feed.files if is_own else path, feed.storage_options if is_own else {})


def pattern_of(feed: Feed) -> FilePattern:
    return _pattern(split_password(feed.files)[0])


@lru_cache(maxsize=1024)
def _pattern(text: str) -> FilePattern:
    return FilePattern(text if "://" in text else os.path.normpath(os.path.expanduser(text)))  # noqa: PTH111


def list_files(root: Path, feed: Feed, project_zone: ZoneInfo) -> Listing:
    pattern = pattern_of(feed)
    folder = folder_of(root, feed, pattern.text)
    zone = ZoneInfo(feed.timezone) if feed.timezone else project_zone
    listing = Listing()
    found = folder.find(pattern.glob)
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
        if file := listed or folder.look_at(path):
            listing.files.append(Delivered(path, file.size, file.changed_at, file.stamp, stated))
    return listing
