"""Replay an asset's own history with losses injected, to say what would be caught."""
