"""Moved."""

from ..purposes import STEP, Purpose, purpose_of

__all__ = ["STEP", "Purpose", "purpose_of"]
