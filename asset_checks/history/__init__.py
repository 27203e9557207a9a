"""The part of the `row_count` check that compares a delivery with its feed's own past."""
