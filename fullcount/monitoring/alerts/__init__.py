"""Alerts: conditions are derived from the ledger, their changes are recorded, and messages are sent from the record."""
