"""A recording's steps as a table."""

from typing import TYPE_CHECKING

import numpy as np

from ...model.arrays import Columns
from .columns import Column

if TYPE_CHECKING:
    from ..trace.trace import Trace


class StepTable:
    """A row for each step, in time order. Raises NotAvailableError where there are none."""

    def __init__(self, trace: "Trace") -> None:
        from ..trace.device.partition import step_parts

        self.steps = trace.step_list
        self.values: Columns = {"duration": self.steps.duration, **step_parts(trace.events, trace.steps)}
        if self.steps.intervals is not None:
            self.values["interval"] = self.steps.intervals

    def __len__(self) -> int:
        return len(self.steps)

    def columns(self) -> list[Column]:
        """The number, the duration, its ratio to the median, then the device's parts, the largest first."""
        duration, *parts = (Column(key, _label(key), "seconds", column) for key, column in self.values.items())
        usual = self.steps.usual
        ratio = duration.values / np.where(self.steps.steps.is_cut | (usual == 0), np.nan, usual)
        parts = sorted(
            (part for part in parts if part.values.any()),
            key=lambda part: (part.key != "interval", -part.values.sum()),
        )
        start = Column("start", "start", "seconds", self.steps.start)
        number = self.steps.steps.number.astype(np.float64)
        return [
            Column("step", "step", "id", number, rank=-self.steps.start),
            duration,
            Column("ratio", "/median", "ratio", ratio),
            *parts,
            start,
        ]


def _label(key: str) -> str:
    return "comm" if key == "communication" else key
