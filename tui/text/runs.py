"""What is said of one run among others."""

from typing import TYPE_CHECKING

from ...analysis.findings.run_list import RunList
from .wording import excesses

if TYPE_CHECKING:
    from ...analysis.trace.ranks.jobs import Job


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
