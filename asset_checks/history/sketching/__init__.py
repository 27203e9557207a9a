"""Make a partition's sketch as its rows pass, in flat memory. This runs in workers."""
