"""A terminal browser for performance profiles."""

__version__ = "0.2.0"
__all__ = ["__version__"]
