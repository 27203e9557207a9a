"""How databases and remote folders are reached, for sources and targets alike."""
