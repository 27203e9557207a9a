"""Alembic's migrations of the ledger. Revisions are numbered in order."""
