"""The traces that a loss or a gross change leaves. Each is a pure function of a partition and its past."""
