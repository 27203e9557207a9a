"""Sources that are asked for their rows: databases and functions."""
