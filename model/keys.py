"""The names of value columns. Only this module builds them or takes them apart.

A cost is `self` or `total`, then what is measured, then a statistic: `self`, `total_device`, `self_device_avg`.
Any other value has a line in `FIGURES`. An aspect stands before either: `delta:self`.
"""

import re
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple, TypeVar

Value = TypeVar("Value")
_COST = re.compile(r"(self|total)(.*?)(?:_(avg|min|max|std|stdv))?", re.DOTALL)
_SHORT_WORDS = {"device": "dev", "memory": "mem", "stdv": "std %"}


class Figure(NamedTuple):
    """A value that is no self or total cost."""

    label: str
    unit: str
    adds_up: bool = False  # over rows that are merged
    part_of: str = ""  # the total key of the cost that it is a part of; like that, it includes callees


FIGURES = {
    "calls": Figure("calls", "calls", adds_up=True),
    "primitive_calls": Figure("primitive", "calls", adds_up=True),
    "flops": Figure("FLOPs", "FLOPs", adds_up=True),
    "flops_per_second": Figure("FLOP/s", "FLOP/s"),
    "bytes": Figure("copied", "bytes", adds_up=True),
    "bytes_per_second": Figure("bytes/s", "bytes/s"),
    "forward": Figure("forward", "seconds", part_of="total"),
    "backward": Figure("backward", "seconds", part_of="total"),
    "forward_device": Figure("fwd dev", "seconds", part_of="total_device"),
    "backward_device": Figure("bwd dev", "seconds", part_of="total_device"),
    "runs": Figure("runs", "runs"),
    "node_id": Figure("node", "id"),
    "size": Figure("size", "bytes"),
    "function_percent": Figure("% of fn", "percent"),
}


class Aspect(Enum):
    """What a column says about another one."""

    SHARE = "share"
    OWN = "own"  # a count without those of the callees
    # Of pooled runs, whose plain columns are medians.
    MIN = "min"
    MAX = "max"
    P95 = "p95"
    LOW = "low"  # with HIGH, the ordinary range, which a warm-up does not widen
    HIGH = "high"
    # Of a comparison, whose plain columns are the values after.
    BEFORE = "before"
    DELTA = "delta"
    RATIO = "ratio"
    NOISE = "noise"
    LISTED = "listed"  # of the keys `before` and `after`: 1 where that side has the row

    def of(self, key: str) -> str:
        return f"{self.value}:{key}"


SPREAD = (Aspect.MIN, Aspect.MAX, Aspect.P95)
_ASPECTS = {aspect.value: aspect for aspect in Aspect}


def aspect_of(key: str) -> Aspect | None:
    word, colon, _ = key.partition(":")
    return _ASPECTS.get(word) if colon else None


def plain_key(key: str) -> str:
    """The key without its aspect."""
    return key.partition(":")[2] if aspect_of(key) else key


def with_aspect(values: Mapping[str, Value], aspect: Aspect | None) -> dict[str, Value]:
    """The values of one aspect, or the plain ones, by their plain keys."""
    return {plain_key(key): value for key, value in values.items() if aspect_of(key) is aspect}


def is_self(key: str) -> bool:
    return key.startswith("self")


def is_total(key: str) -> bool:
    return key.startswith("total")


def includes_callees(key: str) -> bool:
    return is_total(key) or (key in FIGURES and bool(FIGURES[key].part_of))


def total_key(self_key: str) -> str:
    return "total" + self_key.removeprefix("self")


def self_key_of(key: str) -> str:
    """The self key of the metric that a key belongs to, or nothing."""
    if cost := _COST.fullmatch(key):
        return "self" + cost[2]
    if includes_callees(key):
        return self_key_of(FIGURES[key].part_of)
    return "calls" if key in ("calls", "primitive_calls") else ""


def measure_of(self_key: str) -> str:
    """`device` for `self_device`."""
    return self_key.removeprefix("self_")


def statistic_of(key: str) -> str:
    """`avg` for `self_avg`, and nothing for a sum."""
    cost = _COST.fullmatch(key)
    return (cost and cost[3]) or ""


def with_statistic(key: str, statistic: str) -> str:
    return f"{key}_{statistic}"


def is_sum(key: str) -> bool:
    """Whether it is a cost or the calls, added up over all calls."""
    return key == "calls" or ((is_self(key) or includes_callees(key)) and not statistic_of(key))


def adds_up(key: str) -> bool:
    """Whether the values of rows that are merged can be added."""
    return is_sum(key) or (key in FIGURES and FIGURES[key].adds_up)


def label_of(key: str) -> str:
    if key in FIGURES:
        return FIGURES[key].label
    return " ".join(_SHORT_WORDS.get(word, word) for word in key.split("_"))


def short_label_of(key: str) -> str:
    """For where only one metric is on show."""
    return key.partition("_")[0]


def unit_of(key: str, units: Mapping[str, str]) -> str:
    """`units` holds, by self key, those that are not seconds or bytes."""
    key = plain_key(key)
    if key in FIGURES:
        return FIGURES[key].unit
    if statistic_of(key) == "stdv":
        return "percent"
    own = self_key_of(key)
    return units.get(own, "bytes" if own.endswith("memory") else "seconds")
