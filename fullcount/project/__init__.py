"""The project file: its sections, and the graph of assets that they declare."""
