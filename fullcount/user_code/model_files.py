"""Trained models as skops files, which hold data and no pickled code."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import skops.io

from fullcount.errors import FullcountError
from fullcount.user_code.loader import make_importable

SUFFIX = ".skops"
_INDEX = "schema.json"


def save_model(model: object, path: Path) -> None:
    """Save a model so that equal models give equal bytes. skops alone writes memory addresses and times."""
    try:
        saved = skops.io.dumps(model)
    except Exception as error:
        raise FullcountError(f"skops cannot save the model, a {type(model).__name__}: {error}") from None
    with zipfile.ZipFile(io.BytesIO(saved)) as source, zipfile.ZipFile(path, "w") as target:
        numbers: dict[int, int] = {}
        names: dict[str, str] = {}
        members = set(source.namelist())

        def renumber(node: dict[str, Any]) -> dict[str, Any]:
            if isinstance(node.get("__id__"), int):
                node["__id__"] = numbers.setdefault(node["__id__"], len(numbers) + 1)
            if isinstance(file := node.get("file"), str) and file in members:
                node["file"] = names.setdefault(file, f"{len(names)}{Path(file).suffix}")
            return node

        index = json.dumps(json.loads(source.read(_INDEX), object_hook=renumber))
        target.writestr(zipfile.ZipInfo(_INDEX), index, zipfile.ZIP_DEFLATED)
        for old, new in names.items():
            target.writestr(zipfile.ZipInfo(new), source.read(old), zipfile.ZIP_DEFLATED)


def load_model(root: Path, path: str | Path) -> Any:
    """Load a model from our own store. Its types are trusted because the project's own code made it."""
    make_importable(root)
    return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
