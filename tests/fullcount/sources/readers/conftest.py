from support.reading import read

__all__ = ["read"]
