"""What a row can stand for."""

from ...model.frames import DEVICE, OVERLAY, has_kind
from ...model.keys import self_key_of
from ...model.profile import Profile, Table
from ..frames.names import COARSE_GROUPS
from ..trace.periods import Trace
from ..trees.flat import is_self_sum

# Functions of one kind. An operator's row repeats its kernels' time, so only apart do the shares add up.
KIND_GROUPS = ("operator", "kernel")
MODULE_GROUPS = ("module", "class")
GROUPINGS = ("function", "line", "shape", *KIND_GROUPS, *MODULE_GROUPS, *COARSE_GROUPS)
WHAT_IS_NEEDED = {
    "shape": "input shapes; record them with record_shapes=True",
    **dict.fromkeys(KIND_GROUPS, "both operators and kernels, and this profile lacks one of them"),
    **dict.fromkeys(MODULE_GROUPS, "a trace of nn.Modules; record it with with_stack=True"),
    **dict.fromkeys(COARSE_GROUPS, "self costs to add up, and this report has none"),
}


def frame_grouping(group: str) -> str:
    """How a group names its frames."""
    return "function" if group in KIND_GROUPS or group in MODULE_GROUPS else group


def groups_of(profile: Profile, trace: Trace | None) -> list[str]:
    """The groups that mean something for a profile, its default first."""
    groups, frames = ["function"], profile.rows.frames
    place = 0 if profile.tree is None else 1
    if profile.meta.get("running_lines") and any(frame.line for frame in frames):
        groups.insert(place, "line")
    elif profile.by_shape or any(frame.detail for frame in frames):
        groups.insert(place, "shape")
    if 0 < has_kind(frames, DEVICE).sum() < len(frames):
        groups += KIND_GROUPS
    if trace:
        from ..trace.device.modules import has_modules

        groups += MODULE_GROUPS if trace.ask(has_modules) else ()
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
