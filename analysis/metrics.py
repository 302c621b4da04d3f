"""What a profile measures, and how amounts are written."""

import math
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from ..model.arrays import Floats, zeroed
from ..model.keys import is_self, measure_of, self_key_of, total_key, unit_of, with_statistic
from ..model.profile import Profile

# In the order of preference. Where a report says what grew, that is what it was made for.
_NAMES = {"self": "host", "self_device": "device", "self_grown_memory": "grown-memory"}
_NAMES |= {"self_memory": "memory", "self_device_memory": "device-memory"}
_NAMES |= {"self_live_memory": "live-memory", "self_live_device_memory": "live-device-memory"}
_NAMES |= {"self_unfreed_memory": "unfreed-memory"}
NOTABLE = 0.01  # of the total
_ROUNDED_PERCENT = 105
_BYTE_UNITS = (" B", " KiB", " MiB", " GiB", " TiB", " PiB")


class Metric(NamedTuple):
    """One thing that a profile measures, and the columns that hold it."""

    name: str
    self_key: str
    total_key: str
    unit: str
    cost_key: str  # what rows are ranked by: self cost, or the nearest thing that the report has
    label: str

    @property
    def noun(self) -> str:
        return "time" if self.unit in ("seconds", "percent", "ticks") else self.label

    def inclusive_key(self, keys: Container[str]) -> str:
        """The total, or where there is none among the keys, the nearest thing."""
        return self.total_key if self.total_key in keys else self.cost_key


HOST_TIME = Metric("host", "self", "total", "seconds", "self", "host time")
DEVICE_TIME = Metric("device", "self_device", "total_device", "seconds", "self_device", "device time")
IDLE_TIME = Metric("idle", "self_idle", "total_idle", "seconds", "self_idle", "idle time")


def metric_name(self_key: str) -> str:
    return _NAMES.get(self_key, measure_of(self_key))


def metrics_of(profile: Profile) -> list[Metric]:
    """The profile's metrics, the default first."""
    keys = profile.rows.values
    found = [key for key in dict.fromkeys(map(self_key_of, keys)) if is_self(key)]
    # Old torch prints columns for a device that was not used.
    has_device = any(zeroed(column).any() for key, column in keys.items() if self_key_of(key) == "self_device")
    metrics = []
    for own in sorted(found, key=lambda key: [*_NAMES, key].index(key)):
        sums = [own, total_key(own)]
        candidates = sums + [with_statistic(key, statistic) for statistic in ("avg", "max", "min") for key in sums]
        unit, name = unit_of(own, profile.meta.get("units", {})), metric_name(own)
        label = profile.meta.get("names", {}).get(own) or name.replace("-", " ")
        if own in ("self", "self_device", "self_idle"):
            time = f"{name} time" if has_device or own != "self" else "time"
            label = time if unit in ("seconds", "percent", "ticks") else unit
        if cost := next((key for key in candidates if key in keys), None):
            metrics.append(Metric(name, own, total_key(own), unit, cost, label))
    if "calls" in keys or not metrics:
        metrics.append(Metric("calls", "calls", "calls", "calls", "calls", "calls"))
    return metrics


def amount(value: float | None, unit: str, signed: bool = False) -> str:
    """A short, readable amount; blank where there is none."""
    if value is None or not math.isfinite(value):
        return ""
    sign = "-" if value < 0 else ""
    if signed and value > 0:
        sign = "+"
    value = abs(value)
    if unit in ("seconds", "bytes"):
        text = _time(value) if unit == "seconds" else _scaled(value, 1024, _BYTE_UNITS)
        if (
            sign and not signed and len(text) > (7 if unit == "seconds" else 8)
        ):  # The column has no room set aside for a sign.
            number, name = text.split()
            text = f"{float(number):.0f} {name}"
        return text if text == "0" else sign + text
    if unit == "bytes/s":
        return f"{sign}{_scaled(value, 1024, _BYTE_UNITS)}/s"
    if unit == "percent":
        return "<0.1" if not sign and 0 < value < 0.05 else f"{sign}{value:.1f}"
    if unit == "ratio":
        return f"{value:.{2 if value < 100 else 0}f}x" if value < 1e5 else ">99999x"
    if value < 1e6:
        return sign + (f"{value:,.0f}" if value >= 100 or value == round(value) else f"{value:.3g}")
    return sign + _scaled(value, 1000, ("", "k", "M", "G", "T", "P"))


def quantity(value: float | None, unit: str, signed: bool = False) -> str:
    """An amount for a sentence, where no column header names the unit."""
    text = amount(value, unit, signed)
    if not text or unit in ("", "seconds", "bytes", "bytes/s", "ratio", "id"):
        return text
    if unit == "percent":
        return f"{text}%"
    return f"{text} {unit.removesuffix('s') if abs(value or 0) == 1 and '/' not in unit else unit}"


def percent_of(value: float | Floats, whole: float) -> Floats:
    """A profiler's rounding, or time that it lost, can leave a root a little above the whole that it states."""
    percent = 100 * value / whole
    return np.where((percent > 100) & (percent <= _ROUNDED_PERCENT), 100.0, percent)


def with_share(value: float, unit: str, whole: float | None) -> str:
    share = f" ({amount(float(percent_of(value, whole)), 'percent')}%)" if whole and unit != "percent" else ""
    return quantity(value, unit) + share


def _digits(value: float) -> str:
    value = round(value, 8)  # The noise of a floating-point sum must not decide how a 5 is rounded.
    # A report that says 0.005 s does not say 5.00 ms.
    if value >= 999.95 or abs(value - round(value)) < 1e-6:
        return f"{value:.0f}"
    return f"{value:.2f}" if value < 9.995 else f"{value:.1f}"


def _time(seconds: float) -> str:
    if seconds < 5e-11:
        return "0"
    if seconds >= 100_000:
        return f"{_digits(seconds / 3600)} h"
    for scale, unit in ((1e9, "ns"), (1e6, "us"), (1e3, "ms")):
        if seconds * scale < 999.95:
            return f"{_digits(seconds * scale)} {unit}"
    return f"{_digits(seconds)} s"


def _scaled(value: float, step: int, units: tuple[str, ...]) -> str:
    power = 0
    while value >= 999.95 and power < len(units) - 1:
        value, power = value / step, power + 1
    return _digits(value) + units[power]
