"""What a row can stand for."""

import re

import numpy as np

from ...model.arrays import appended, zeroed
from ...model.frames import DEVICE, OVERLAY, Frame, has_kind
from ...model.keys import self_key_of
from ...model.profile import Profile, Table
from ..frames.names import COARSE_GROUPS
from ..frames.waits import RUNTIME
from ..memo import remembered
from ..trees.flat import is_self_sum

# Functions of one kind. An operator's row repeats its kernels' time, so only apart do the shares add up.
KIND_GROUPS = ("operator", "kernel", "family")
MODULE_GROUPS = ("module", "class")
GROUPINGS = ("function", "line", "shape", *KIND_GROUPS, *MODULE_GROUPS, *COARSE_GROUPS)
NO_OPERATOR = Frame("[no operator]")  # holds the device time that no recorded operator launched
_BARE_LAUNCHER = (
    rf"replay|<built-in method replay of .*|{RUNTIME}\w*Launch\w*|ProfilerStep\*"
    r"|\w+\* \((?:prefill|decode|mixed)\)"
)
_ROUNDING = 0.002  # of the total, in a printed table
WHAT_IS_NEEDED = {
    "shape": "input shapes; record them with record_shapes=True",
    **dict.fromkeys(KIND_GROUPS, "both operators and kernels, and this profile lacks one of them"),
    "family": "kernels, and this profile has none",
    **dict.fromkeys(MODULE_GROUPS, "a trace of nn.Modules; record it with with_stack=True"),
    **dict.fromkeys(COARSE_GROUPS, "self costs to add up, and this report has none"),
}


def frame_grouping(group: str) -> str:
    """How a group names its frames."""
    return "function" if group in KIND_GROUPS or group in MODULE_GROUPS else group


@remembered
def groups_of(profile: Profile, has_modules: bool) -> list[str]:
    """The groups that mean something for a profile, its default first."""
    groups, frames = ["function"], profile.rows.frames
    place = 0 if profile.tree is None else 1
    if profile.meta.get("running_lines") and any(frame.line for frame in frames):
        groups.insert(place, "line")
    elif profile.by_shape or any(frame.detail for frame in frames):
        groups.insert(place, "shape")
    if kernels := has_kind(frames, DEVICE).sum():
        groups += KIND_GROUPS if kernels < len(frames) else ["family"]
    if has_modules:
        groups += MODULE_GROUPS
    if any(map(is_self_sum, profile.rows.values)):
        groups += COARSE_GROUPS
    return groups


def rows_of_kind(table: Table, group: str) -> Table:
    """The operators or the kernels. Kernels lose the host's columns, in which they have nothing."""
    is_kernel = has_kind(table.frames, DEVICE)
    if group == "operator":
        return table.take((~is_kernel & ~has_kind(table.frames, OVERLAY)).nonzero()[0])
    values = {
        key: column
        for key, column in table.values.items()
        if self_key_of(key) in ("self_device", "calls") or not self_key_of(key)
    }
    return Table(table.frames, values).take(is_kernel.nonzero()[0])


def without_bare_launchers(table: Table) -> Table:
    """A graph's replay, a runtime call or a step is no operator, so it does not repeat its kernels' time."""
    if "self_device" not in table.values:
        return table
    own = table.values["self_device"].copy()
    for row in np.flatnonzero(own > 0).tolist():
        if not table.frames[row].kind and re.fullmatch(_BARE_LAUNCHER, table.frames[row].name):
            own[row] = 0
    return Table(table.frames, table.values | {"self_device": own})


def with_unlaunched(operators: Table, kernels: Table, total: float | None) -> Table:
    """With a row for the device time that is on no operator. Where a table is cut, that cannot be known."""
    on_kernels, on_operators = (zeroed(rows.column("self_device")).sum() for rows in (kernels, operators))
    rest = on_kernels - on_operators
    if not total or on_kernels < (1 - _ROUNDING) * total or rest <= _ROUNDING * total:
        return operators
    values = {
        key: appended(column, rest if key in ("self_device", "total_device") else np.nan)
        for key, column in operators.values.items()
    }
    return Table([*operators.frames, NO_OPERATOR], values)
