"""From a path or a URL to its kind of place."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fullcount.outside.remote import Remote, is_remote
from fullcount.sources.folders.bucket import Bucket
from fullcount.sources.folders.local import LocalFolder
from fullcount.sources.folders.protocol import Folder
from fullcount.sources.folders.remote import RemoteFolder
from fullcount.store import s3


def folder_at(root: Path, path: str, setting: str, options: Mapping[str, Any]) -> Folder:
    """`setting` is the address as it was declared, with any login."""
    if path.startswith(s3.SCHEME):
        return Bucket()
    return RemoteFolder(Remote(setting, options, root / ".fullcount")) if is_remote(path) else LocalFolder(root)
