"""Write each kind of asset's recipe. No user code runs in this process."""

import json
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from fullcount.code_identity import library_parts, python_parts, saved_code_parts, sql_of, text_of
from fullcount.digests import digest_of, digest_of_file, digest_of_text
from fullcount.disk import replacing
from fullcount.errors import FullcountError
from fullcount.jobs.identity import job_parts
from fullcount.project.columns import CONSTRAINTS, Column, Tabular
from fullcount.project.dataset import Computed, Dataset
from fullcount.project.effect import DeclaredEffect
from fullcount.project.feed import Feed
from fullcount.project.graph import EVALUATION, Asset, Kind, Project
from fullcount.project.model import Model
from fullcount.project.reading import Reading
from fullcount.project.report import Report
from fullcount.site import Site
from fullcount.workers.pool import Pool
from orchestration_assets.tasks.recipe import Recipe
from orchestration_assets.tasks.release_recipes import effect_recipe, gates_recipe, release_recipe

_Declared = TypeVar("_Declared", bound=Tabular)
_SCHEMA_SECONDS = 120
MODULES = {
    Kind.FEED: "feeds",
    Kind.DATASET: "datasets",
    Kind.MODEL: "models",
    Kind.EVALUATION: "evaluations",
    Kind.REPORT: "reports",
}


def recipe_of(site: Site, asset: Asset) -> Recipe[Any]:
    """Raise FullcountError if a file that the asset needs is missing or broken."""
    project, spec = site.project, asset.spec
    if isinstance(spec, Feed):
        return _feed(project, spec)
    if isinstance(spec, DeclaredEffect):
        return effect_recipe(site, spec)
    if isinstance(spec, Model) and asset.kind is Kind.RELEASE:
        return release_recipe(site, asset, spec)
    assert isinstance(spec, Computed)
    parts = {
        "parameters": digest_of(spec.params),
        "seed": str(spec.seed),
        "time zone": project.settings.timezone,
        "declared uses": digest_of([spec.uses, [(item.name, item.columns) for item in asset.inputs]]),
    } | _read_parts(project.root, spec.reads)
    for item in asset.inputs:
        parent = project.assets[item.asset]
        if isinstance(parent.spec, Model) and (parent.kind is Kind.MODEL or item.champion):
            parts |= saved_code_parts(project.root, parent.spec.train.python)
    if isinstance(spec, Dataset):
        return _dataset(project, spec, parts)
    if isinstance(spec, Model) and asset.kind is Kind.GATES:
        return gates_recipe(site, asset, _model(project, spec, parts, Kind.EVALUATION))
    if isinstance(spec, Model):
        return _model(project, spec, parts, asset.kind)
    assert isinstance(spec, Report)
    return _report(project, spec, parts)


def _feed(project: Project, feed: Feed) -> Recipe[Feed]:
    feed = with_model_columns(project, feed.but(timezone=feed.timezone or project.settings.timezone))
    names = (*feed.key, *feed.segments, *filter(None, [feed.date_column]))
    if unknown := [name for name in names if name not in feed.columns]:
        raise FullcountError(f"`{unknown[0]}` is not a column of {feed.pandera_model}.")
    checks = _checks(project, feed) | {"segments": feed.segments, "duplicates": feed.history.duplicates}
    parts = {"schema": _shape(feed), "reading": digest_of(feed.model_dump(include=set(Reading.model_fields)))}
    if feed.bad_rows:  # then the checks decide which rows are in the result
        parts["checks"] = digest_of([checks, feed.bad_rows])
    return Recipe(MODULES[Kind.FEED], feed, parts | library_parts(["pyarrow", "python_calamine"]), checks)


def _dataset(project: Project, dataset: Dataset, parts: dict[str, str]) -> Recipe[Dataset]:
    dataset, texts = with_model_columns(project, dataset), {}
    parts |= {"schema": _shape(dataset)} | library_parts(["duckdb", "pyarrow"])
    if dataset.python:
        parts |= python_parts(project.root, dataset.python) | library_parts(["pandas", "numpy"])
    if dataset.sql:
        texts["sql"], code = sql_of(project.root, dataset.sql)
        parts |= code
    checks = _checks(project, dataset) | dataset.model_dump(include={"rows"})
    if dataset.job:
        checks["states its size"] = dataset.states_its_size
        return Recipe("jobs", dataset, parts | job_parts(project.root, dataset.job), checks)
    return Recipe(MODULES[Kind.DATASET], dataset, parts, checks, texts)


def _model(project: Project, model: Model, parts: dict[str, str], kind: Kind) -> Recipe[Model]:
    model = with_model_columns(project, model)
    is_training = kind is Kind.MODEL
    parts |= python_parts(project.root, (model.train if is_training else model.evaluate).python)
    parts |= library_parts(["pandas", "numpy", "sklearn", "skops"])
    parts["schema"] = digest_of([model.features, model.target, () if is_training else model.slices])
    checks = _checks(project, model) | {"types": _shape(model)}
    return Recipe(MODULES[kind], model, parts, checks, checked_inputs=(EVALUATION,) if is_training else ())


def _report(project: Project, report: Report, parts: dict[str, str]) -> Recipe[Report]:
    report = report.but(queries={name: with_model_columns(project, query) for name, query in report.queries.items()})
    texts = {}
    for name, query in report.queries.items():
        texts[name], code = sql_of(project.root, query.sql)
        parts |= {f"{part} ({name})": digest for part, digest in code.items()}
    if report.template:
        texts[report.template] = text_of(project.root, report.template)
        parts[f"template {report.template}"] = digest_of_text(texts[report.template])
    parts["title"] = digest_of([report.title, report.description])
    parts["schema"] = digest_of([(name, _shape(query)) for name, query in report.queries.items()])
    checks = {name: _checks(project, query) for name, query in report.queries.items()}
    return Recipe(
        MODULES[Kind.REPORT], report, parts | library_parts(["duckdb", "jinja2", "matplotlib"]), checks, texts
    )


def _shape(declared: Tabular) -> str:
    """Return the digest of what decides how columns are read and stored."""
    left_out = CONSTRAINTS | {"description"}
    return digest_of(
        [(name, c.model_dump(exclude=left_out, exclude_defaults=True)) for name, c in declared.columns.items()]
    )


def _checks(project: Project, declared: Tabular) -> dict[str, Any]:
    return {
        "columns": {
            name: c.model_dump(include=CONSTRAINTS, exclude_defaults=True) for name, c in declared.columns.items()
        },
        "model": python_parts(project.root, declared.pandera_model) if declared.pandera_model else None,
        **declared.model_dump(include={"key", "date_column", "min_rows"}),
        **library_parts(["pandera"]),
    }


def _read_parts(root: Path, files: tuple[str, ...]) -> dict[str, str]:
    if missing := [file for file in files if not (root / file).is_file()]:
        raise FullcountError(f"`reads` names {missing[0]}, which is not a file in {root}.")
    return {f"read {file}": digest_of_file(root / file) for file in files}


def with_model_columns(project: Project, declared: _Declared) -> _Declared:
    """Add the columns of the user's pandera model. The project file keeps the last word on how each is read."""
    if not declared.pandera_model:
        return declared
    identity = digest_of(python_parts(project.root, declared.pandera_model))
    cached = project.state_folder / "schemas" / f"{identity}.json"
    if not cached.exists():
        pool = Pool(project.root, 1)
        try:
            ending = pool.submit(partial(_columns_of, project.root, declared.pandera_model), _SCHEMA_SECONDS).result()
        finally:
            pool.close()
        if ending.error:
            raise FullcountError(ending.error)
        with replacing(cached) as draft:
            draft.write_text(json.dumps(ending.value))
    columns = {name: Column.model_validate(column) for name, column in json.loads(cached.read_text()).items()}
    return declared.but(columns=columns | declared.columns)


def _columns_of(root: Path, reference: str) -> dict[str, dict[str, Any]]:
    from asset_checks.user_schema import UserSchema

    return UserSchema(root, reference).columns()
