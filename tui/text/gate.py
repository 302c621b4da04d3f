"""Words what a comparison took in time, and what the gate concluded."""

import numpy as np

from ...analysis.metrics import amount, quantity
from ...analysis.views.gate import Measured
from .facts import counted


def conclusion(measured: Measured, allowed: float) -> str:
    growth, what = measured.growth, measured.what
    if growth <= 0:
        return f"Passed: the {what} did not grow"
    grew = f"the {what} grew" + (f" by {amount(growth, 'percent')}%" if np.isfinite(growth) else " from nothing")
    if growth <= allowed:
        return f"Passed: {grew}, which is within {allowed:g}%"
    if not measured.is_beyond_spread:
        return f"Passed: {grew}, but the spread of the {measured.each[0]}s can explain that"
    return f"Failed: {grew}, which is more than {allowed:g}%"


def spread(measured: Measured) -> str:
    """Each side's median, and where it has several samples, their range."""
    sides = []
    for samples, each in zip((measured.before, measured.after), measured.each, strict=True):
        median, least, most = (
            quantity(float(pick(samples)), measured.unit) for pick in (np.median, np.min, np.max)
        )
        several = f" ({least} to {most} in {counted(len(samples), each)})" if len(samples) > 1 else ""
        sides.append(median + several)
    return f"{measured.what.capitalize()}: {' → '.join(sides)}"
