"""Where the time of two traces goes, side by side, and which part made the difference."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ...model.frames import Frame
from ..memo import remembered
from ..metrics import DEVICE_TIME, IDLE_TIME, Metric
from ..views.view import View
from .devices import judged
from .finding import Evidence, Finding, Place, Prominence

if TYPE_CHECKING:
    from ..trace.device.verdict import Verdict

Key = TypeVar("Key")
# Two recordings of the same code differ by about this much of a step.
_NOISE = 0.02
_EXPLAINS = 0.1  # of the change: less is not listed


class Side(NamedTuple):
    verdict: "Verdict"
    steps: int  # a trace without steps is one

    @property
    def parts(self) -> dict[str, float]:
        """Seconds a step, without the idle time that the recording causes."""
        time = self.verdict.counted
        return {part: seconds / self.steps for part, seconds in time._asdict().items()} if time else {}


class TimeChange(NamedTuple):
    """Changes are seconds a step, the largest first."""

    before: dict[str, float]  # by part, and `window` for all of them
    after: dict[str, float]
    per: str  # "step", a stage's step, or nothing where whole windows are compared
    part: str  # that made the difference, or nothing where the time hardly changed
    losses: list[tuple[str, float]]  # by bound
    families: list[tuple[Frame, float]]
    kernels: list[tuple[Frame, float]]


def sides(view: View) -> list[Side]:
    """Before and after, or nothing unless both sides are traces. Of several runs, the one that is judged."""
    found = [each for side in view.parts if (each := judged(side, all_steps=True))]
    counts = [int(each.trace.steps_in(each.window).sum()) or 1 for each in found]
    return (
        [Side(each.verdicts[0], count) for each, count in zip(found, counts, strict=True)]
        if len(found) == 2
        else []
    )


def _usual_sides(view: View) -> tuple[list[Side], str]:
    """Of a comparison by step, with what a step is called. An odd step or a prompt must not shift the picture."""
    lists = [each.trace.step_list for side in view.parts if (each := judged(side, all_steps=True))]
    if len(lists) < 2:
        return [], ""
    stage = lists[0].stage if lists[0].stage == lists[1].stage else None
    return [Side(*each.usual_verdict) for each in lists], f"{stage} step" if stage else "step"


@remembered
def time_change(view: View) -> TimeChange | None:
    both, per = _usual_sides(view) if view.is_per_step else ([side._replace(steps=1) for side in sides(view)], "")
    if not both or not all(side.verdict.time and side.verdict.window for side in both):
        return None
    before, after = both
    growth = after.parts["window"] - before.parts["window"]
    parts = {part: after.parts[part] - seconds for part, seconds in before.parts.items() if part != "window"}
    least = max(_EXPLAINS * abs(growth), _NOISE / 2 * before.parts["window"])

    def changes(old: Mapping[Key, float], new: Mapping[Key, float]) -> list[tuple[Key, float]]:
        found = ((key, new.get(key, 0) / after.steps - old.get(key, 0) / before.steps) for key in {**old, **new})
        return sorted((each for each in found if abs(each[1]) >= least), key=lambda each: -abs(each[1]))

    return TimeChange(
        before.parts,
        after.parts,
        per,
        max(parts, key=lambda part: parts[part] * growth) if abs(growth) > _NOISE * before.parts["window"] else "",
        changes(before.verdict.idle_stakes, after.verdict.idle_stakes),
        changes(*(dict[Frame, float](side.verdict.families) for side in both)),
        changes(*(dict[Frame, float](side.verdict.kernels) for side in both)),
    )


def device_change(view: View, _: Metric) -> Iterator[Finding]:
    if change := time_change(view):
        is_compute = change.part == "compute" and change.families
        yield Finding(
            "time",
            change.families[0][0] if is_compute else None,
            change.after["window"] - change.before["window"],
            IDLE_TIME if change.part == "idle" else DEVICE_TIME,
            change.before["window"],
            place=Place(Evidence.TABLE, group="family" if is_compute else None),
            prominence=Prominence.ALARM,
        )
