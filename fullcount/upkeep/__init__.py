"""Care of the store and the ledger as a whole: clean-up, verification, and the move to shared ones."""
