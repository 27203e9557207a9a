"""MLflow, imported so that it neither retries behind our back nor prints."""

import logging
import os
from typing import Any

# The client's own retry of an alias move, minutes after a lost reply, would overwrite a newer promotion.
os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
os.environ.setdefault("MLFLOW_DISABLE_AGENT_HINT", "1")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")

import mlflow as _mlflow

mlflow: Any = _mlflow
logging.getLogger("mlflow").setLevel(logging.CRITICAL)
