"""A package is a model in MLflow's format, zipped so that the store can hold it. Equal models give equal packages."""

import shutil
import sys
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
import skops.io

from fullcount.digests import digest_of, digest_of_file
from fullcount.releases.registry.quiet import mlflow
from fullcount.user_code.identity import python_parts
from fullcount.user_code.model_files import load_model

_LIBRARIES = ("scikit-learn", "skops", "numpy", "pandas", "scipy")


def as_served(features: pd.DataFrame) -> pd.DataFrame:
    """MLflow's integers and booleans cannot be null, so such a column with nulls is served as floats."""
    whole = features.select_dtypes(["integer", "bool"])
    return features.astype(dict.fromkeys(whole.columns[whole.isna().any()], "float64"))


def write_model_folder(root: Path, model_file: Path, sample: pd.DataFrame, method: str, folder: Path) -> None:
    """Write the model with a signature, and with the project's modules that define its classes, but with no data."""
    model, types = load_model(root, model_file), skops.io.get_untrusted_types(file=model_file)
    code = folder.with_name("code")
    for file in _own_modules(root, types):
        (code / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / file, code / file)
    libraries = {name.partition(".")[0] for name in types}
    distributions = {*_LIBRARIES, *(library for library in libraries if any(metadata.distributions(name=library)))}
    with warnings.catch_warnings(action="ignore"):
        mlflow.sklearn.save_model(
            model,
            folder,
            mlflow_model=mlflow.models.Model(utc_time_created="1970-01-01", model_uuid=digest_of_file(model_file)[:32]),
            code_paths=sorted(map(str, code.glob("*"))) or None,
            serialization_format="skops",
            skops_trusted_types=types,
            signature=_signature(sample, getattr(model, method)(sample)),
            pip_requirements=[f"{name}=={metadata.version(name)}" for name in sorted(distributions)],
            pyfunc_predict_fn=method,
        )
    # The very bytes that were evaluated, so that the digest in the lineage can be checked.
    shutil.copyfile(model_file, folder / "model.skops")


def zip_folder(folder: Path, target: Path) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for name, path in _files(folder):
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes())


def fingerprint_of(folder: Path) -> str:
    return digest_of([(name, digest_of_file(path)) for name, path in _files(folder)])


@contextmanager
def loaded(folder: Path) -> Iterator[Any]:
    """Yield the model as its users load it. MLflow leaves a model's code on the path, which this undoes."""
    path, modules = list(sys.path), dict(sys.modules)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield mlflow.pyfunc.load_model(str(folder), suppress_warnings=True)
    finally:
        sys.path[:] = path
        for name in set(sys.modules) - set(modules):
            if Path(getattr(sys.modules[name], "__file__", None) or "").is_relative_to(folder):
                del sys.modules[name]


def _signature(sample: pd.DataFrame, predictions: Any) -> Any:
    """MLflow has no type for decimals or for times with a zone, so those pass as they are."""
    columns = [
        mlflow.types.ColSpec(mlflow.types.schema.AnyType(), name)
        if column.dtype == object or isinstance(column.dtype, pd.DatetimeTZDtype)
        else mlflow.models.infer_signature(column.to_frame()).inputs.inputs[0]
        for name, column in sample.items()
    ]
    return mlflow.models.ModelSignature(mlflow.types.Schema(columns), mlflow.models.infer_signature(predictions).inputs)


def _files(folder: Path) -> list[tuple[str, Path]]:
    # Loading a model in place, as users of an embedded registry do, leaves these two behind.
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return sorted((path.relative_to(folder).as_posix(), path) for path in paths if path.name != "registered_model_meta")


def _own_modules(root: Path, types: list[str]) -> set[str]:
    files: set[str] = set()
    for name in types:
        module = name.rpartition(".")[0].replace(".", "/")
        for file in (f"{module}.py", f"{module}/__init__.py"):
            if (root / file).is_file():
                parts = python_parts(root, f"{file}:")
                files.update(part.removeprefix("code ") for part in parts if part.startswith("code "))
    return files
