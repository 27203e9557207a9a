"""Delivered files as batches of rows, with every line accounted for."""
