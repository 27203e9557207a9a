"""The producer's word on a file: a manifest beside it, or a count in its trailer."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path

from fullcount.records import ROW_COUNT, Problem
from fullcount.sources.inbox import MANIFEST_SUFFIX, part_name
from fullcount.wording import counted, quoted


def manifest_of(part: str, manifests: Collection[str]) -> str | None:
    """Return the manifest with the file's own name, or else one whose name differs only by extension."""
    if (own := part + MANIFEST_SUFFIX) in manifests:
        return own
    return next((found for found in sorted(manifests) if describes(found, part)), None)


def describes(manifest: str, part: str) -> bool:
    described = manifest.removesuffix(MANIFEST_SUFFIX)
    return part_name(part) in (described, part_name(described))


def manifest_broken(manifest: Path, name: str, digests: Sequence[str], rows: int | None) -> list[Problem]:
    """Compare a file with its manifest, which may state its digest packed or unpacked.

    `rows` is None if the file could not be read to its end.
    """
    try:
        stated = json.loads(manifest.read_bytes())
        stated = {key.lower(): value for key, value in stated.items()}
        stated_rows = None if stated.get("rows") is None else int(str(stated["rows"]).removesuffix(".0"))
    except (ValueError, AttributeError, RecursionError):
        stated, stated_rows = {}, None
    if stated_rows is None and not stated.get("sha256"):
        message = f'{manifest.name} is not a manifest like {{"rows": 120, "sha256": "…"}}. Ask for it again.'
        return [Problem(ROW_COUNT, message)]
    witness = "its manifest" if manifest.name == name + MANIFEST_SUFFIX else manifest.name
    problems = [] if rows is None else count_contradicted(name, rows, stated_rows, witness)
    if (
        not problems
        and stated.get("sha256")
        and str(stated["sha256"]).strip().lower().removeprefix("sha256:") not in digests
    ):
        message = (
            f"{name} has the SHA-256 {digests[0][:12]}…, and {witness} states {quoted(stated['sha256'], 12)}, "
            "so it is not the file that was sent. Ask for it again."
        )
        problems.append(Problem(ROW_COUNT, message))
    return problems


def count_contradicted(name: str, rows: int, stated: int | None, witness: str) -> list[Problem]:
    if stated is None or stated == rows:
        return []
    message = f"{name} has {counted(rows, 'row')}, and {witness} states {stated:,}. Ask for the file again."
    return [Problem(ROW_COUNT, message)]
