"""The project's own Python and SQL: how it is loaded, what identifies it, and what it may read."""
