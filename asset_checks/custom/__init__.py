"""The user's own checks, as queries over the partition and the tables that they name."""
