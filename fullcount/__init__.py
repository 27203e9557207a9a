"""What the assets, checks, sensors and CLI share. Nothing here imports Dagster."""

import os

from fullcount.errors import TransientError

__version__ = "0.2.0"
__all__ = ["TransientError", "__version__"]

# Set before any dependency is imported, and inherited by every process that we start.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "true")
