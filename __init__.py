"""A terminal browser for performance profiles."""

__version__ = "0.3.0"
__all__ = ["__version__"]
