"""The watchdog sees absence from outside. It imports neither Dagster nor the project's code."""
