"""What a worker does for each kind of asset. Each module has `compute`, and `reaudit` where it can."""
