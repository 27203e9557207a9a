"""Effects: the user's own changes to outside systems."""
