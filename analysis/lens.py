"""What both the browser and the printing commands look through."""

from collections.abc import Sequence
from dataclasses import replace

from ..parsers.model.frames import Frame
from .callers import places
from .metrics import Metric
from .study import Scope, Study
from .view import STACKS, View


class Lens:
    """A study as it is being looked at: one scope, one metric, and the plumbing folded or not."""

    def __init__(
        self,
        study: Study,
        scope: Scope,
        metric: str | None = None,
        folded: bool = True,
        notices: Sequence[str] = (),
    ) -> None:
        self.study, self.scope, self.folded = study, scope, folded
        self.view: View = study.view(scope)
        self.metric_name = metric
        self.notices = notices  # about files that could not be read

    @property
    def metric(self) -> Metric:
        metrics = self.view.metrics
        return next((metric for metric in metrics if metric.name == self.metric_name), metrics[0])

    def can_fold_around(self, frame: Frame) -> bool:
        """Whether its callers can be shown folded. If it is plumbing itself, they cannot."""
        view = self.view
        return self.folded and view.structure == STACKS and len(places(view.tree(folded=True), frame)) > 0

    def whole_before_transforms(self) -> float | None:
        return self.study.view(replace(self.scope, transforms=())).total(self.metric)

    def warnings(self) -> list[str]:
        runs = sorted({*self.scope.runs, *(self.scope.base or ())})
        name = "Run {}: " if len(self.study.runs) > 1 else ""
        found = [name.format(run + 1) + text for run in runs for text in self.study.runs[run].profile.warnings]
        return [*self.notices, *found]
