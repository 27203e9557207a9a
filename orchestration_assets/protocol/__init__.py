"""What the engine, `explain` and `check` ask of a kind of asset."""
