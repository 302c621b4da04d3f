"""Which of the host's time is only waiting."""

import pytest
from gpu_jobs import Job
from profwalk.analysis.trace.device.waiting import waiting_charges


@pytest.mark.parametrize(("length", "waited"), [(5, 0), (800, 800e-6)], ids=["quick", "held"])
def test_a_launch_behind_a_busy_device_waits_only_if_it_is_slow(length, waited):
    job = Job()
    job.kernel(50_000)
    job.launch(10)
    job.events[-2]["dur"] = length
    assert waiting_charges(job.profile().events).seconds.sum() == pytest.approx(waited)
