"""`explain`: from some partitions outward, to what they were, whom they affect, and what is safe to do."""
