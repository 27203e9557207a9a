"""What decides a profile. A stored partition is profiled again when this changes."""

from typing import Any

from asset_checks.history.sketch import FORMAT
from fullcount.project.history import Compared


def profile_parts(declared: Compared) -> dict[str, Any]:
    return {"segments": declared.segments, "duplicates": declared.history.duplicates, "sketch": FORMAT}
