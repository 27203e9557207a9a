"""Datasets that a batch job makes somewhere else."""
