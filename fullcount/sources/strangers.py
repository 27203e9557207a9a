"""What may keep a feed's files from being seen: a folder that is gone or shut, or names that no pattern takes."""

import os
import re
from glob import escape, iglob
from pathlib import Path

from fullcount.project.graph import Project
from fullcount.sources.inbox import is_sidecar_or_temporary, pattern_of
from fullcount.wording import listed, quoted

_DATA = re.compile(r"\.([ct]sv|psv|txt|dat|jsonl?|ndjson|xls[xmb]?|ods|parquet|gz|zip|bz2|xz|zst)$", re.IGNORECASE)


def why_unseen(project: Project, name: str, loaded_at: float) -> str | None:
    """Only a folder of this machine is looked at. A file is new if none that matches, or was loaded, is newer."""
    feed = project.settings.feeds[name]
    if not feed.files or "://" in (glob := pattern_of(feed).glob):
        return None
    fixed = re.split(r"[*?\[]", glob)[0].rpartition("/")[0]
    if not os.access(folder := project.root / fixed, os.R_OK | os.X_OK):
        return f"Its folder {folder} {'cannot be read' if os.path.lexists(folder) else 'does not exist'}."
    if folder == project.root:
        return None
    patterns = [pattern_of(other) for other in project.settings.feeds.values() if other.files]
    own, strangers = [], []
    for path in iglob(escape(fixed) + "/*" * glob.removeprefix(fixed).count("/"), root_dir=project.root):  # noqa: PTH207
        if pattern_of(feed).match(path):
            own.append(path)
        elif _DATA.search(path) and not (
            is_sidecar_or_temporary(Path(path).name) or any(p.match(path) for p in patterns)
        ):
            strangers.append(path)
    if not strangers:
        return None
    since = max((_changed_at(project.root / path) for path in own), default=loaded_at)
    new = sorted((Path(path).name for path in strangers if _changed_at(project.root / path) > since), reverse=True)
    return f"New in its folder, and not taken by `files`: {listed(list(map(quoted, new)), 3)}." if new else None


def _changed_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:  # it was archived meanwhile
        return 0
