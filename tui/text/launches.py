"""Words how a kernel was launched."""

from typing import TYPE_CHECKING

from ...analysis.metrics import amount
from ...analysis.views.view import View
from ...model.frames import DEVICE, Frame

if TYPE_CHECKING:
    from ...analysis.trace.device.kernels import Launched


def launch_of(view: View, frame: Frame) -> "Launched | None":
    """Pooled runs go by the first, and a comparison by the side after."""
    view = view.parts[-1] if view.base else view
    trace = (view.pooled[0] if view.pooled else view).trace
    return trace.launches.get(frame) if trace and frame.kind == DEVICE else None


def launch_parts(launched: "Launched") -> list[tuple[str, str]]:
    """A label and a text for each thing that the trace records."""
    grid, block, registers, shared, occupancy = launched.config
    parts = {
        "grid": _sizes(grid),
        "block": _sizes(block),
        "registers": "" if registers is None else f"{registers:g}",
        "shared": "" if shared is None else amount(shared, "bytes"),
        "est. occupancy": "" if occupancy is None else f"{occupancy:.0f}%",
    }
    return [(label, text) for label, text in parts.items() if text]


def _sizes(sizes: tuple[int, ...] | None) -> str:
    return "x".join(map(str, sizes or ())).removesuffix("x1").removesuffix("x1")
