"""The lines that join a tree's rows to their callers."""

from typing import NamedTuple

import numpy as np

from .....model.arrays import Ints, distinct


class Indent(NamedTuple):
    """Which levels are drawn, and how wide. Those before `base` are cut off, to leave room for names."""

    base: int = 0
    levels: int = 1
    step: int = 2

    def around(self, shown: Ints, here: int, cells: int) -> "Indent":
        """For a page with these levels. It stays as it is for as long as that shows the cursor's level."""
        least, most = int(shown.min()), int(shown.max())
        step = 2 if 2 * (most - least) <= cells else 1
        levels, base = cells // step, self.base
        if most - least <= levels:
            base = least - 1 if least and most - least < levels else least
        elif not (least <= base <= here <= base + levels <= most):
            base = max(least, min(here - levels // 2, most - levels))
        return Indent(base, levels, step)

    def guides(self, levels: Ints, page: range) -> list[str]:
        """`levels` are those of all rows, since a line goes on if a sibling follows anywhere below."""
        continuing = set(distinct(np.minimum.accumulate(levels[page.stop :])).tolist())
        guides = []
        for level in reversed(levels[page.start : page.stop].tolist()):
            guides.append(self._guide(level, continuing))
            continuing = {each for each in continuing if each < level} | {level}
        return guides[::-1]

    def _guide(self, level: int, continuing: set[int]) -> str:
        if level <= self.base:
            return f"‹{self.base - level} " if level < self.base else ""
        last = self.base + self.levels
        lines = ["│" if each in continuing else " " for each in range(self.base + 1, min(level, last))]
        if level > last:
            return "".join(line.ljust(self.step) for line in lines) + f"{level - last}› "
        return "".join(line.ljust(self.step) for line in [*lines, "├" if level in continuing else "└"])
