"""Exports: verified copies of tables in other systems."""
