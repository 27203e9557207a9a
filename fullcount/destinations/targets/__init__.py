"""Where exports go: databases, folders of files, and Delta tables."""
