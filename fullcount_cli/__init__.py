"""The `fullcount` command."""
