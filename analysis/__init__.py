"""Answers about profiles: tables, callers, transforms, search, runs, differences and findings.

This package is internal. It imports nothing from Textual or Rich.
"""

__all__: list[str] = []
