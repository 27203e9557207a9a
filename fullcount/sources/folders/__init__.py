"""The places to which files are delivered."""
