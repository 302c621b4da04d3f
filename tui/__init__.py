"""The browser and the command line. This package is internal."""

__all__: list[str] = []
