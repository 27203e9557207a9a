"""What the tasks of several kinds of asset share."""
