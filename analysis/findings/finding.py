"""A finding is data. The fronts word it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from ...model.frames import Frame
from ...model.window import Window
from ..memory.moments import Moment
from ..metrics import Metric

if TYPE_CHECKING:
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
