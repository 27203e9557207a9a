"""The part of the `row_count` check that needs no history."""
