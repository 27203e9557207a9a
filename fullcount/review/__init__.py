"""Looking back at what the ledger and the store hold, and putting it right."""
