"""A step that the end of the recording cut short is never judged."""

from gpu_jobs import Job
from profwalk.analysis.trace.steps import StepList


def test_a_cut_step_is_no_outlier_however_long_it_lasts():
    job = Job()
    for step in job.steps(5):
        for _ in range(1 if step == 4 else 20):
            with job.operator("aten::add"):
                job.work(9000 if step == 4 else 10)
    steps = StepList(job.profile().events)
    assert steps.steps.is_cut[-1] and steps.duration[-1] > 10 * steps.median and not steps.outliers
