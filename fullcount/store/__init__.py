"""Artifacts: immutable files that are named by their content, and the tables in them."""
