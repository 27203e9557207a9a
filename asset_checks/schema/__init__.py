"""The `schema` check: types, constraints and keys, and the quarantine for rows that fail them."""
