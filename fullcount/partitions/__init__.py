"""Which partitions each asset has, which of its inputs' each reads, and what was built from which."""
