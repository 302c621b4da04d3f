import numpy as np
import pytest
from gpu_jobs import Job
from profwalk.analysis.trace.device.modules import has_modules, module_profile
from profwalk.analysis.trees.transforms import drop
from support import paths, rows


def forward(job, name, sequence, length):
    with job.module(name):
        job.kernel(length, **{"Sequence number": sequence})


@pytest.fixture
def profile():
    """Block_0 is checkpointed, so the backward pass runs it again."""
    job = Job()
    for step in job.steps(2):
        first = 10 * step + 1
        with job.module("Sequential_0"):
            forward(job, "Linear_0", first, 100)
            with job.module("Sequential_1"):
                forward(job, "Linear_1", first + 1, 200)
        with job.backward(first + 1):
            with job.module("Sequential_1"):
                forward(job, "Linear_1", first + 2, 200)
            job.kernel(1000)
        with job.backward(first):
            job.kernel(300)
        with job.backward(None, "torch::autograd::AccumulateGrad"):
            job.kernel(7)
        job.kernel(50, operator="aten::_foreach_add_")
    return job.profile()


def microseconds(values, *keys):
    return [round(values[key] * 1e6) for key in keys]


def test_backward_and_repeated_work_belong_to_the_forward_module(profile):
    found = rows(module_profile(profile))
    keys = "forward_device", "backward_device", "total_device", "self_device"
    assert microseconds(found["Linear_0"], *keys) == [200, 600, 800, 800]
    assert microseconds(found["Linear_1"], *keys) == [400, 2400, 2800, 2800]
    assert microseconds(found["Sequential_0"], *keys) == [600, 3000, 3600, 0]
    assert microseconds(found["Linear_0"], "forward", "backward", "total") == [38, 42, 80]
    assert found["Linear_1"]["calls"] == 2


def test_the_tree_follows_the_forward_nesting(profile):
    assert list(paths(module_profile(profile).tree)) == [
        "Sequential_0",
        "Sequential_0;Linear_0",
        "Sequential_0;Sequential_1",
        "Sequential_0;Sequential_1;Linear_1",
    ]


def test_a_class_inside_itself_counts_once(profile):
    found = rows(module_profile(profile, by_class=True))
    assert set(found) == {"Sequential", "Linear"}
    for values in found.values():
        assert microseconds(values, "forward_device", "backward_device", "total_device") == [600, 3000, 3600]


def test_a_step_holds_the_kernels_that_it_launched(profile):
    for index in range(2):
        found = rows(module_profile(profile, profile.events.steps.window(index)))
        assert microseconds(found["Sequential_0"], "forward_device", "backward_device") == [300, 1500]


def test_a_trace_without_stacks_has_no_modules(profile):
    job = Job()
    with job.backward(1):
        job.kernel(10)
    assert has_modules(profile.events) and not has_modules(job.profile().events)
    assert len(module_profile(job.profile()).rows) == 0


def test_dropping_a_module_takes_its_passes_off_its_parents(profile):
    tree = module_profile(profile).tree
    tree = drop(tree, np.array([frame.name == "Linear_1" for frame in tree.frames]))
    assert paths(tree, "backward_device")["Sequential_0"] == pytest.approx(600e-6)
