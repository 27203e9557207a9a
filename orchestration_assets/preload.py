"""What workers import before they fork. This module imports nothing, so that a command can start them first."""

# It brings pyarrow, pandas and pandera, which every kind of task needs.
PRELOAD = ("orchestration_assets.engine.task", "orchestration_assets.feeds.task")
