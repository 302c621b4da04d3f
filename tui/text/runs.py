"""What is said of one run or step among others."""

from typing import TYPE_CHECKING

from ...analysis.findings.run_list import RunList
from ...analysis.metrics import quantity
from ...model.batch import DECODE, Batch
from .wording import excesses

if TYPE_CHECKING:
    from ...analysis.trace.ranks.jobs import Job
    from ...analysis.trace.steps import StepList


def run_note(runs: RunList, run: int) -> str:
    """Empty for an ordinary run."""
    if odd := runs.outliers.get(run):
        return f"outlier {excesses(odd.causes, odd.metric.unit)}".strip()
    return f"straggler {excesses(runs.causes(run), 'seconds')}".strip() if runs.is_straggler(run) else ""


def job_note(job: "Job") -> str:
    count = len(job.ranks)
    if not job.is_judged:
        return f"These {count} ranks have no collectives in common, so no straggler can be named"
    if not job.stragglers:
        return f"No straggler among {count} ranks"
    return f"Straggler: rank {', '.join(str(rank.rank) for rank in job.stragglers)} of {count}, which waits least"


def batch_text(batch: Batch | None) -> str:
    """The stage, with the tokens of a prompt or the size of a batch that decodes."""
    if batch is None or batch.stage is None:
        return ""
    if batch.tokens and batch.stage != DECODE:
        return f"{batch.stage}, {batch.tokens:,} tokens"
    return f"{batch.stage}, batch {batch.requests:,}" if batch.requests else batch.stage


def median_text(steps: "StepList") -> str:
    return " ".join(filter(None, ("median", steps.stage, quantity(steps.median, "seconds"))))
