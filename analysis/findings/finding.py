"""A finding is data. The fronts word it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import TYPE_CHECKING, NamedTuple

from ...model.frames import Frame
from ...model.window import Window
from ..memory.moments import Moment
from ..metrics import Metric

if TYPE_CHECKING:
    from ..program.slowdown import Slowdown
    from ..trace.device.verdict import Verdict


class Link(Enum):
    """How a cost and its cause are related."""

    IN = "in"  # it is the cause's own cost
    UNDER = "under"
    MOSTLY_UNDER = "mostly under"


class Cause(NamedTuple):
    frame: Frame
    cost: float  # the part of the finding's cost that it explains
    link: Link


class Evidence(Enum):
    """What shows a finding best."""

    COSTLIEST_CALL = "costliest call"
    CALLERS = "callers"
    TABLE = "table"
    TIMELINE = "timeline"


class Place(NamedTuple):
    """Where to look for the finding's subject."""

    evidence: Evidence = Evidence.COSTLIEST_CALL
    part: int | None = None  # one of the pooled runs
    window: Window | None = None  # the stretch of time, such as a step
    step: int | None = None  # a step, by its number
    group: str | None = None  # the grouping that has the subject, if not the one on show
    moment: Moment | None = None  # at which the memory was live


class Prominence(IntEnum):
    """Where a finding stands in the one list. Those before COST are its headlines."""

    ALARM = 0  # It says more than any hotspot, as a verdict or a failed allocation does.
    HOTSPOT = 1  # The ranking makes this of the one or two costs that explain most.
    REMARK = 2
    COST = 3  # by size, those of the chosen metric first
    FURTHER = 4  # more of the kind that a headline has
    FACT = 5
    REPEAT = 6  # Another finding tells it. Only programs get these.


def first_as(prominence: Prominence, index: int, count: int = 1) -> Prominence:
    """For a rule's findings in turn: only the first `count` are headlines."""
    return prominence if index < count else Prominence.FURTHER


class Counted(NamedTuple):
    """Whose cost a finding adds up. It shows how far two findings tell the same."""

    frames: frozenset[Frame]
    with_callees: bool = False


@dataclass(frozen=True)
class Finding:
    """Something that stands out, with its measured cost."""

    kind: str  # as in the JSON
    subject: Frame | None
    cost: float
    metric: Metric  # of the cost
    whole: float | None = None  # what the cost is a share of
    causes: Sequence[Cause] = ()
    place: Place = field(default_factory=Place)
    figures: Mapping[str, float] = field(default_factory=dict)  # what else the rule measured
    status: str = ""  # of a change: new, gone, unlisted or noise; of a peak: its device; of an oom: the reason
    verdict: "Verdict | None" = None  # of the kind `verdict`
    prominence: Prominence = Prominence.COST
    counted: Counted | None = None  # None where the cost is no sum over rows
    slowdown: "Slowdown | None" = None  # of a Python program: its verdict, or a further cause

    @property
    def is_headline(self) -> bool:
        return self.prominence < Prominence.COST
