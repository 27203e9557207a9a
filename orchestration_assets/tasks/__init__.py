"""What a worker does for each kind of asset. Each module has `compute`, and `reaudit` where it can."""

# What workers import before they fork. It brings pyarrow, pandas and pandera, which every kind of task needs.
PRELOAD = (f"{__name__}.feeds",)
