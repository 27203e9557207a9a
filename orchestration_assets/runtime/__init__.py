"""The Dagster instance that the CLI uses, and the way that a run's results get into any instance."""
