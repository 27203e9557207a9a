"""MLflow as the registry: embedded in the project's state folder, or wherever MLFLOW_TRACKING_URI says."""

import os
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fullcount.disk import locked
from fullcount.effects.model import NotApplied
from fullcount.errors import FullcountError, UsageError
from fullcount.releases.notes import notes_on
from fullcount.releases.registry.contract import EFFECT_TAG, Unfetched, Unreachable, Unusable, Version
from fullcount.secrecy import without_secrets
from fullcount.site import Site
from fullcount.user_code.loader import describe_error

URI_VARIABLE, _REGISTRY_VARIABLE = "MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"
METRIC_PREFIX, DIGEST_TAG = "metric.", "fullcount.model_digest"
_FILE = "sqlite:///"
_MISSING, _EXISTS = "RESOURCE_DOES_NOT_EXIST", "RESOURCE_ALREADY_EXISTS"
_REFUSALS = (_MISSING, "INVALID_PARAMETER_VALUE", "PERMISSION_DENIED", "UNAUTHENTICATED", "ENDPOINT_NOT_FOUND")
_PAUSES, _QUICK_SECONDS = (0.1, 0.4), 5
_UNFIT = {
    "databricks-uc": "Unity Catalog cannot search versions by tag, so a lost registration could not be found again",
    "uc": "The open-source Unity Catalog has no aliases",
    "databricks": "Databricks' workspace registry has no aliases",
}


def registry_uri(site: Site) -> str:
    """A relative path starts at the project, whichever folder the process is in."""
    uri = os.environ.get(URI_VARIABLE) or f"{_FILE}{site.project.state_folder / 'mlflow.db'}"
    return f"{_FILE}{site.project.root / uri.removeprefix(_FILE)}" if uri.startswith(_FILE) else uri


def unfitness(site: Site) -> str | None:
    """Say why the registry that the environment names cannot hold releases, if that shows in its address."""
    uri = os.environ.get(_REGISTRY_VARIABLE) or registry_uri(site)
    why = _UNFIT.get(uri.partition(":")[0].lower())
    return why and f"{why}. Set {URI_VARIABLE} to an MLflow server, or unset it and {_REGISTRY_VARIABLE}."


@dataclass(frozen=True)
class MlflowRegistry:
    """MLflow is imported at the first call."""

    site: Site
    page_size: int = 1000

    @property
    def address(self) -> str:
        return "" if self._uri.startswith(_FILE) else without_secrets(self._uri)

    def aliases(self, model: str) -> dict[str, int]:
        with self._calling(unless=_MISSING):
            aliases = _patiently(self._client.get_registered_model, model).aliases
            return {alias: int(number) for alias, number in aliases.items()}
        return {}

    def versions(self, model: str) -> list[Version]:
        return self._search(f"name = '{model}'")

    def version(self, model: str, number: int) -> Version | None:
        with self._calling(unless=_MISSING):
            return _version(_patiently(self._client.get_model_version, model, str(number)))
        return None

    def registered_by(self, model: str, effect: str) -> Version | None:
        return next(iter(self._search(f"name = '{model}' AND tags.`{EFFECT_TAG}` = '{effect}'")), None)

    def register(self, model: str, effect: str, package: str, lineage: Mapping[str, str]) -> Version:
        tags = {**lineage, EFFECT_TAG: effect}
        try:
            run = self._upload(model, package, tags)
        except Unreachable as error:  # the request for a version has not been sent
            raise NotApplied(str(error)) from None
        with self._calling(is_change=True):
            source = f"{run.artifact_uri}/model"
            return _version(self._client.create_model_version(model, source, run.run_id, tags, await_creation_for=0))

    def set_alias(self, model: str, alias: str, number: int) -> None:
        with self._calling(is_change=True):
            self._client.set_registered_model_alias(model, alias, str(number))

    def delete_version(self, model: str, number: int) -> None:
        with self._calling(is_change=True):
            self._client.delete_model_version(model, str(number))

    def examine(self, model: str, number: int, fingerprint: str, sample: str) -> bool:
        from fullcount.releases.registry.packages import Package, fingerprint_of, read_sample

        root = self.site.project.root
        with self._fetched(model, number) as folder:
            if fingerprint_of(folder) != fingerprint:
                return False  # and so it is not loaded, which would run whatever it now holds
            try:
                package = Package(root, folder)
                if sample:
                    package.predict(read_sample(self.site.store, sample))
            except Exception as error:
                raise Unusable(without_secrets(describe_error(error, root))[:500]) from None
        return True

    def rehearse(self, package: str, sample: str) -> tuple[str, Any]:
        from fullcount.releases.registry.packages import Package, read_sample

        rows = read_sample(self.site.store, sample)
        with self._scratch() as folder, zipfile.ZipFile(self.site.store.path(package)) as archive:
            archive.extractall(folder)
            predictions = Package(self.site.project.root, folder).predict(rows)
        return rows.to_json(orient="split", index=False, date_format="iso", double_precision=15), predictions

    def take_copy(self, model: str, number: int) -> tuple[str, str]:
        from fullcount.releases.registry.packages import fingerprint_of, zip_folder

        with self._fetched(model, number) as folder, self._scratch() as other:
            zip_folder(folder, copy := other / "copy.zip")
            fingerprint, artifact = fingerprint_of(folder), self.site.store.put(copy)
        self.site.store.flush()
        return fingerprint, artifact.name

    @cached_property
    def _uri(self) -> str:
        return registry_uri(self.site)

    @cached_property
    def _client(self) -> Any:
        from fullcount.releases.registry.quiet import mlflow

        if why := unfitness(self.site):
            raise UsageError(why)
        shared = self.site.project.settings.shared
        if shared and shared.broker and not os.environ.get(URI_VARIABLE):
            raise Unreachable(f"Each worker would have a registry of its own. Set {URI_VARIABLE} on every machine.")
        with locked(self._folder / "lock"):  # MLflow's creation of its tables races between processes
            client = mlflow.MlflowClient(self._uri, os.environ.get(_REGISTRY_VARIABLE) or self._uri)
            if not self.address:
                client.search_registered_models(max_results=1)
        return client

    @property
    def _folder(self) -> Path:
        return self.site.project.state_folder / "mlflow"

    def _search(self, condition: str) -> list[Version]:
        found, token, order = {}, None, ["version_number ASC"]
        with self._calling():
            while True:
                page = _patiently(self._client.search_model_versions, condition, self.page_size, order, token)
                found.update({version.number: version for version in map(_version, page)})
                if not (token := page.token):
                    break
        return [found[number] for number in sorted(found)]

    def _upload(self, model: str, package: str, tags: dict[str, str]) -> Any:
        """Put a package among a run's artifacts, since a server takes a version's files from nowhere else."""
        from fullcount.releases.registry.run_notes import log_notes, log_values

        name, notes = f"fullcount/{model}", notes_on(self.site.ledger, model, tags.get(DIGEST_TAG, ""))
        with self._calling(unless=_EXISTS):
            self._client.create_registered_model(model)
        with self._calling(unless=_EXISTS):
            is_served = self._uri.startswith("http")
            self._client.create_experiment(name, None if is_served else str(self._folder / "artifacts"))
        metrics = {tag.removeprefix(METRIC_PREFIX): float(tags[tag]) for tag in tags if tag.startswith(METRIC_PREFIX)}
        with self._scratch() as folder, zipfile.ZipFile(self.site.store.path(package)) as archive, self._calling():
            archive.extractall(folder)
            experiment = self._client.get_experiment_by_name(name)
            if experiment.lifecycle_stage == "deleted":  # it keeps its name, and takes no runs
                self._client.restore_experiment(experiment.experiment_id)
            run = self._client.create_run(experiment.experiment_id, tags=tags).info
            self._client.log_artifacts(run.run_id, str(folder), "model")
            log_values(self._client, run.run_id, {}, metrics)
            log_notes(self._client, run, *notes)
            self._client.set_terminated(run.run_id)
        return run

    @contextmanager
    def _fetched(self, model: str, number: int) -> Iterator[Path]:
        from fullcount.releases.registry.quiet import mlflow

        with self._calling():
            source = _patiently(self._client.get_model_version_download_uri, model, str(number))
        with self._scratch() as folder:
            try:
                found = _patiently(
                    mlflow.artifacts.download_artifacts, source, dst_path=str(folder), tracking_uri=self._uri
                )
            except Exception as error:
                self.aliases(model)  # if the registry has gone away meanwhile, that is the news
                raise Unfetched(_first_cause(error) or without_secrets(str(error))[:300]) from None
            yield Path(found)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder, prefix="scratch-") as folder:
            (Path(folder) / "files").mkdir()
            yield Path(folder) / "files"

    @contextmanager
    def _calling(self, unless: str | None = None, is_change: bool = False) -> Iterator[None]:
        """Turn MLflow's errors into ours, and pass over the one with the code `unless`."""
        try:
            yield
        except FullcountError:
            raise
        except Exception as error:
            code, place = getattr(error, "error_code", ""), f"The registry {self.address}".rstrip()
            text = without_secrets(str(error))[:300]
            if is_change and code in _REFUSALS:
                raise NotApplied(f"{place} refused: {text}") from None
            if not unless or code != unless:
                raise Unreachable(f"{place} gave no usable answer: {_first_cause(error) or text}") from None


def _patiently(read: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """One error is no outage. Only a read may be repeated blindly, and one that hung is not worth repeating."""
    for pause in _PAUSES:
        start = time.monotonic()
        try:
            return read(*arguments, **keywords)
        except Exception as error:
            is_final = isinstance(error, FullcountError) or getattr(error, "error_code", "") in _REFUSALS
            if is_final or time.monotonic() - start > _QUICK_SECONDS:
                raise
        time.sleep(pause)
    return read(*arguments, **keywords)


def _first_cause(error: BaseException | None) -> str:
    """MLflow wraps a socket's error in four others, and its text in theirs."""
    found = ""
    while error:
        found = (error.strerror or str(error)) if isinstance(error, ConnectionError | TimeoutError) else found
        wrapped = (one for one in error.args if isinstance(one, BaseException))  # as urllib3 keeps a dropped connection
        error = error.__cause__ or error.__context__ or next(wrapped, None)
    return f"{found}." if found else ""


def _version(found: Any) -> Version:
    return Version(int(found.version), found.creation_timestamp, found.tags.get(EFFECT_TAG, ""))
