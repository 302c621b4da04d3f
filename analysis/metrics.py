"""What a profile measures, and how amounts are written."""

import math
import re
from typing import NamedTuple

from ..parsers.model.profile import Profile
from ..parsers.model.tree import total_key

_NAMES = {"self": "host", "self_device": "device", "self_memory": "memory", "self_device_memory": "device-memory"}
_BYTE_UNITS = (" B", " KB", " MB", " GB", " TB", " PB")
_STATISTIC = re.compile(r"_(?:avg|min|max|std|stdv)$")
_PLAIN_UNITS = {"calls": "calls", "primitive_calls": "calls", "runs": "runs", "node_id": "id", "flops": "FLOPs"}
_PLAIN_UNITS |= {"size": "bytes", "function_percent": "percent"}


class Metric(NamedTuple):
    name: str
    self_key: str
    total_key: str
    unit: str
    cost_key: str  # what rows are ranked by: self cost, or the nearest thing that the report has
    label: str

    @property
    def noun(self) -> str:
        return "time" if self.unit in ("seconds", "percent", "ticks") else self.label


def unit_of(key: str, profile: Profile) -> str:
    key = key.rpartition(":")[2]
    if key in _PLAIN_UNITS or key.endswith("_stdv"):
        return _PLAIN_UNITS.get(key, "percent")
    key = "self" + _STATISTIC.sub("", key).removeprefix("self").removeprefix("total")
    return str(profile.meta.get("units", {}).get(key, "bytes" if key.endswith("memory") else "seconds"))


def self_key_of(key: str) -> str:
    """The self key of the metric that a value key belongs to."""
    if key.startswith(("self", "total")):
        return "self" + _STATISTIC.sub("", key).removeprefix("self").removeprefix("total")
    return "calls" if key.endswith("calls") else ""


def metrics_of(profile: Profile) -> list[Metric]:
    """The profile's metrics, the default first."""
    keys = profile.rows.values
    found = [key for key in dict.fromkeys(map(self_key_of, keys)) if key.startswith("self")]
    metrics = []
    for own in sorted(found, key=lambda key: [*_NAMES, key].index(key)):
        candidates = [
            key + statistic for statistic in ("", "_avg", "_max", "_min") for key in (own, total_key(own))
        ]
        unit, name = unit_of(own, profile), _NAMES.get(own, own.removeprefix("self_"))
        label = profile.meta.get("names", {}).get(own) or name.replace("-", " ")
        if own in ("self", "self_device"):
            label = f"{name} time" if unit in ("seconds", "percent", "ticks") else unit
        if cost := next((key for key in candidates if key in keys), None):
            metrics.append(Metric(name, own, total_key(own), unit, cost, label))
    if "calls" in keys or not metrics:
        metrics.append(Metric("calls", "calls", "calls", "calls", "calls", "calls"))
    return metrics


def amount(value: float | None, unit: str, signed: bool = False) -> str:
    """A short, readable amount; blank where there is none."""
    if value is None or not math.isfinite(value):
        return ""
    sign = "-" if value < 0 else "+" if signed and value > 0 else ""
    value = abs(value)
    if unit in ("seconds", "bytes"):
        text = _time(value) if unit == "seconds" else _scaled(value, 1024, _BYTE_UNITS)
        if sign and not signed and len(text) > 7:  # The column has no room set aside for a sign.
            number, name = text.split()
            text = f"{float(number):.0f} {name}"
        return text if text == "0" else sign + text
    if unit == "percent":
        return "<0.1" if not sign and 0 < value < 0.05 else f"{sign}{value:.1f}"
    if unit == "ratio":
        return f"{value:.2f}x" if value < 100 else f"{value:.0f}x" if value < 1e5 else ">99999x"
    if value < 1e6:
        return sign + (f"{value:,.0f}" if value >= 100 or value == round(value) else f"{value:.3g}")
    return sign + _scaled(value, 1000, ("", "k", "M", "G", "T", "P"))


def quantity(value: float | None, unit: str, signed: bool = False) -> str:
    """An amount for a sentence, where no column header names the unit."""
    text = amount(value, unit, signed)
    if not text or unit in ("seconds", "bytes", "ratio", "id"):
        return text
    return f"{text}%" if unit == "percent" else f"{text} {unit}"


def with_share(value: float, unit: str, whole: float | None) -> str:
    share = f" ({amount(100 * value / whole, 'percent')}%)" if whole and unit != "percent" else ""
    return quantity(value, unit) + share


def _digits(value: float) -> str:
    text = f"{value:.2f}" if value < 9.995 else f"{value:.1f}" if value < 999.95 else f"{value:.0f}"
    # A report that says 0.005 s does not say 5.00 ms.
    return f"{value:.0f}" if abs(value - round(value)) < 1e-6 else text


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
