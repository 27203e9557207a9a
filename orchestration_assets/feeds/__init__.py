"""Feeds: checked tables from delivered files."""
