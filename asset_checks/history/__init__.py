"""The parts of the `row_count` and `values` checks that compare a partition with its asset's own past."""
