"""Datasets: checked tables that SQL or Python computes from other assets."""
