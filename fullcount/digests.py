"""SHA-256 digests of files and of plain values."""

import hashlib
import json
from pathlib import Path

_encode = json.JSONEncoder(sort_keys=True, default=str).encode


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def digest_of(value: object) -> str:
    return digest_of_text(_encode(value))
