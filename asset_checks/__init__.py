"""The checks that decide whether a partition is published, and their results in Dagster."""
