"""Sensors: each reads the world afresh, compares it with the ledger, and is safe to run twice at once."""
