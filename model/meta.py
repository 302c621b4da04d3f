"""What a report says about itself. docs/json.md describes the keys."""

from typing import TypedDict, cast


class Meta(TypedDict, total=False):
    """Facts read from the input. All of it is exported, so nothing else may be kept here."""

    # The report's own totals, which include the rows that it does not list. None: there is no such number.
    self_total: float | None
    self_device_total: float | None
    calls_total: float | None  # after a transform of a table
    total_device_sum: float
    member: str  # the file inside an archive
    line: int
    rank: int
    step: int
    label: str  # what was profiled, where one program prints a report for each of its parts
    units: dict[str, str]  # by self key
    names: dict[str, str]  # by self key
    running_lines: bool
    device: str
    device_time: dict[str, float]
    memory: dict[str, int]  # in bytes: the peak, and where known the start, the end and the most that was reserved
    failures: int  # how many allocations failed
    moment: str  # when the tree's memory was live, if not at the peak
    duration: float
    cpu_time: float
    idle: float
    samples: int
    calls: int
    primitive_calls: int
    functions: int
    ordered_by: str
    program: str
    recorded: str
    version: str
    note: str


def states_total(meta: Meta, self_key: str) -> bool:
    """Any metric can have a total, under its self key and `_total`."""
    return f"{self_key}_total" in meta


def stated_total(meta: Meta, self_key: str) -> float | None:
    return cast(float | None, meta.get(f"{self_key}_total"))


def with_total(meta: Meta, self_key: str, total: float | None) -> Meta:
    return cast(Meta, {**meta, f"{self_key}_total": total})


def without(meta: Meta, *keys: str) -> Meta:
    return cast(Meta, {key: value for key, value in meta.items() if key not in keys})


def without_totals(meta: Meta) -> Meta:
    return without(meta, *(key for key in meta if key.endswith("_total")))
