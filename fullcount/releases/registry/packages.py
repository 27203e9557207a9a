"""A package is a model in MLflow's format, zipped so that the store can hold it."""

import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from fullcount.digests import digest_of, digest_of_file
from fullcount.releases.registry.quiet import mlflow
from fullcount.store.local import Store
from fullcount.user_code.frames import to_frame
from fullcount.user_code.saved_code import SavedCode


class Package:
    """A model as its consumers load it."""

    def __init__(self, root: Path, folder: Path, hides_the_project: bool = False) -> None:
        self.code = SavedCode(root, folder, hides_the_project)
        with self.code.in_force(), warnings.catch_warnings(action="ignore"):
            self.pyfunc = mlflow.pyfunc.load_model(str(folder), suppress_warnings=True)

    @property
    def model(self) -> Any:
        """The library's own object, if its flavour has one."""
        try:
            return self.pyfunc.get_raw_model()
        except NotImplementedError:
            return self

    @property
    def method(self) -> str:
        """The method of `model` that `predict` calls."""
        entry = self.pyfunc.metadata.flavors["python_function"]
        is_wrapped = "categories" in (config := entry.get("config") or {}) and "loader" in config
        return str(config["method"] if is_wrapped else entry.get("predict_fn", "predict"))

    def inputs(self, frame: pd.DataFrame, features: Sequence[str] = ()) -> pd.DataFrame:
        """Return what a consumer would send: the columns of the signature, or failing that the features."""
        schema = self.pyfunc.metadata.get_input_schema()
        if not (schema and schema.has_input_names()):
            return frame[list(features)] if features else frame
        kinds = {column.name: column.type for column in schema.inputs if column.name in frame}
        doubles = (name for name, kind in kinds.items() if kind is mlflow.types.DataType.double)
        return frame[list(kinds)].astype(dict.fromkeys(doubles, "float64"))

    def predict(self, frame: pd.DataFrame) -> Any:
        with self.code.in_force(), warnings.catch_warnings(action="ignore"):
            return self.pyfunc.predict(self.inputs(frame))


def read_sample(store: Store, name: str) -> pd.DataFrame:
    return to_frame(pq.read_table(store.path(name)))


def zip_folder(folder: Path, target: Path) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for name, path in _files(folder):
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes())


def fingerprint_of(folder: Path) -> str:
    return digest_of([(name, digest_of_file(path)) for name, path in _files(folder)])


def _files(folder: Path) -> list[tuple[str, Path]]:
    # Loading a model in place, as users of an embedded registry do, leaves these two behind.
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return sorted((path.relative_to(folder).as_posix(), path) for path in paths if path.name != "registered_model_meta")
