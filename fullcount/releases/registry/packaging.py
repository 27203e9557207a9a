"""Write a model in MLflow's format. Equal models give equal folders."""

import ast
import shutil
import sys
import warnings
import zipfile
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
import skops.io
from sklearn.dummy import DummyClassifier

from fullcount.digests import digest_of_file
from fullcount.releases.registry import serving
from fullcount.releases.registry.quiet import mlflow
from fullcount.user_code.imports import imported_names
from fullcount.user_code.model_files import PICKLED, SKOPS, Members, modules_and_code, write_members
from fullcount.user_code.saved_code import CODE

LOADER = "fullcount_serving"
_ALWAYS = ("sklearn", "numpy", "pandas", "scipy")


def as_served(features: pd.DataFrame) -> pd.DataFrame:
    """MLflow's integers and booleans cannot be null, so such a column with nulls is served as floats."""
    whole = features.select_dtypes(["integer", "bool"])
    return features.astype(dict.fromkeys(whole.columns[whole.isna().any()], "float64"))


def write_model_folder(root: Path, model: Any, file: Path, sample: pd.DataFrame, method: str, folder: Path) -> None:
    """Write a model, which was loaded from `file`, with its code, its requirements and a signature."""
    (modules, code), categories = modules_and_code(root, file), serving.category_columns(model, sample)
    libraries = [*_ALWAYS, "skops" if file.suffix == SKOPS else "cloudpickle", *modules, *_imported_by(code)]
    described = mlflow.models.Model(utc_time_created="1970-01-01", model_uuid=digest_of_file(file)[:32])
    with warnings.catch_warnings(action="ignore"):
        signature = _signature(sample, serving.predictions(model, method, sample))
        settings = {"mlflow_model": described, "signature": signature, "pip_requirements": _pinned(libraries, code)}
        if flavour := _own_flavour(model, method):
            getattr(mlflow, flavour).save_model(model, str(folder), **settings)
        else:
            _save_as_it_is(file, method, folder, settings)
    if categories:
        entry = described.flavors["python_function"]
        config = {"loader": entry["loader_module"], "method": method, "categories": categories}
        entry |= {"loader_module": LOADER, "predict_fn": "predict", "config": config}
        code = code | {f"{CODE}/{LOADER}.py": Path(serving.__file__).read_bytes()}
    write_members(code, folder)
    for entry in described.flavors.values():
        entry["code"] = CODE if code else None
    described.model_size_bytes = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    described.save(folder / "MLmodel")


def _own_flavour(model: Any, method: str) -> str | None:
    """The others have scikit-learn's interface, or are the project's own."""
    library, name = type(model).__module__.partition(".")[0], type(model).__name__
    has_one = library == "statsmodels" or (library in ("lightgbm", "xgboost") and name == "Booster")
    return library if has_one and method == "predict" else None


def _save_as_it_is(file: Path, method: str, folder: Path, settings: dict[str, Any]) -> None:
    """MLflow saves a stand-in, and the very bytes that were evaluated take its place."""
    settings = settings | {"pyfunc_predict_fn": method}
    if file.suffix == SKOPS:
        types = skops.io.get_untrusted_types(file=file)
        mlflow.sklearn.save_model(
            DummyClassifier(), folder, serialization_format="skops", skops_trusted_types=types, **settings
        )
        shutil.copyfile(file, folder / "model.skops")
    else:
        mlflow.sklearn.save_model(DummyClassifier(), folder, serialization_format="cloudpickle", **settings)
        with zipfile.ZipFile(file) as archive:
            archive.extract(PICKLED, folder)


def _signature(sample: pd.DataFrame, predictions: Any) -> Any:
    """MLflow has no type for decimals or for times with a zone, so those pass as they are."""
    columns = [
        mlflow.types.ColSpec(mlflow.types.schema.AnyType(), name)
        if column.dtype == object or isinstance(column.dtype, pd.DatetimeTZDtype)
        else mlflow.models.infer_signature(column.to_frame()).inputs.inputs[0]
        for name, column in sample.items()
    ]
    return mlflow.models.ModelSignature(mlflow.types.Schema(columns), mlflow.models.infer_signature(predictions).inputs)


def _imported_by(code: Members) -> list[str]:
    return [name for source in code.values() for level, name in imported_names(ast.parse(source)) if not level]


def _pinned(modules: Iterable[str], code: Members) -> list[str]:
    """Name the installed distributions that provide some modules. An index does not know a suffix like +cpu."""
    own = {Path(name).parts[1].removesuffix(".py") for name in code}
    tops = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - own
    names = {name for top in tops for name in _providers().get(top, ()) if not name.startswith("mlflow")}
    return [f"{name}=={metadata.version(name).partition('+')[0]}" for name in sorted(names)]


_providers = cache(metadata.packages_distributions)
