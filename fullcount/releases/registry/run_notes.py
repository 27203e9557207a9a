"""Show a model's notes on the MLflow run that holds its files."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

from fullcount.releases.notes import Dataset, Notes
from fullcount.releases.registry.contract import as_key
from fullcount.releases.registry.quiet import mlflow

_DIGEST_LETTERS = 32  # MLflow takes 36 at most


def log_notes(client: Any, run: Any, notes: Notes, datasets: Sequence[Dataset]) -> None:
    """Each trial is a child run, so that MLflow's table and plots compare them."""
    log_values(client, run.run_id, notes.parameters, {})
    if datasets:
        client.log_inputs(run.run_id, [_as_input(dataset) for dataset in datasets])
    for number, trial in enumerate(notes.trials, start=1):
        child = client.create_run(
            run.experiment_id, tags={"mlflow.parentRunId": run.run_id}, run_name=f"trial {number}"
        )
        log_values(client, child.info.run_id, trial.parameters, trial.metrics)
        client.set_terminated(child.info.run_id)


def log_values(client: Any, run_id: str, parameters: Mapping[str, str], metrics: Mapping[str, float]) -> None:
    now, texts = int(time.time() * 1000), {as_key(name): text for name, text in parameters.items()}
    client.log_batch(
        run_id,
        [mlflow.entities.Metric(as_key(name), value, now, 0) for name, value in metrics.items()],
        [mlflow.entities.Param(name, text) for name, text in texts.items()],
        synchronous=True,
    )


def _as_input(dataset: Dataset) -> Any:
    source = json.dumps({"tags": {"asset": dataset.asset, "from": dataset.first, "to": dataset.last}})
    name = f"{dataset.asset} {dataset.first} to {dataset.last}" if dataset.first else dataset.asset
    profile = json.dumps({"num_rows": dataset.rows})
    described = mlflow.entities.Dataset(name, dataset.digest[:_DIGEST_LETTERS], "code", source, profile=profile)
    return mlflow.entities.DatasetInput(described, [mlflow.entities.InputTag("mlflow.data.context", dataset.use)])
