"""`diff --fail-above` fails a job that got slower, and not one whose runs only scatter."""

import numpy as np
import pytest
from gpu_jobs import Job
from profwalk.analysis.views.gate import Measured
from support import torch_table, trace

FAILED = 3


@pytest.fixture
def gate(cli, saved, tmp_path):
    """Each side is the texts of its runs."""

    def run(before, after, *options):
        for side, texts in (("before", before), ("after", after)):
            for number, text in enumerate(texts):
                saved(text, f"{side}/{number}")
        return cli("diff", tmp_path / "before", tmp_path / "after", "--fail-above", 5, *options)

    return run


def stacks(*totals, header=""):
    return [f"{header}main;work {total - 1}\nmain;rest 1\n" for total in totals]


def job(kernel, steps):
    """The host takes 1 ms for a step, whatever the device does."""
    made = Job()
    for _ in made.steps(steps) if steps else [0]:
        with made.function("train"):
            made.kernel(kernel)
            made.work(1000)
    return trace(made.events)


@pytest.mark.parametrize(
    ("before", "after", "status", "said"),
    [
        ((127, 164, 227), (191, 193, 251), 0, "the spread of the runs can explain that"),
        ((127, 164, 227), (382, 386, 502), FAILED, "grew by 135.4%, which is more than 5%"),
        ((100, 101, 99, 100, 300), (125, 126, 124, 125, 127), FAILED, "99 samples to 300 samples in 5 runs"),
        ((100, 101, 99, 100, 100), (103, 104, 103, 104, 104), 0, "which is within 5%"),
        ((100,), (106,), FAILED, "100 samples → 106 samples"),
        ((100, 101), (90, 91), 0, "did not grow"),
    ],
    ids=["scatter", "doubled", "one cold run", "small", "one run a side", "faster"],
)
def test_the_spread_of_the_runs_is_weighed_and_said(gate, before, after, status, said):
    result = gate(stacks(*before), stacks(*after))
    assert result.status == status and said in result.out


@pytest.mark.parametrize("count", [5, 10, 40])
def test_noise_seldom_fails_and_a_real_slowdown_seldom_passes(count):
    generator = np.random.default_rng(1)

    def failures(slowdown, noise):
        sides = 1 + generator.exponential(noise, (1000, 2, count))
        return np.mean([Measured(before, after * slowdown, "seconds", "time").fails(5) for before, after in sides])

    assert failures(1, noise=0.3) < 0.04 and failures(1.25, noise=0.05) > 0.99


@pytest.mark.parametrize("steps", [0, 4])
def test_a_slower_device_fails_behind_a_host_that_runs_ahead(gate, steps):
    assert gate([job(2000, steps)], [job(3000, steps)]).status == FAILED
    assert gate([job(3000, steps)], [job(2000, steps)]).status == 0
    assert gate([job(200, steps)], [job(300, steps)]).status == 0


def test_the_devices_time_is_given_whole_in_json_and_per_step_in_text(gate):
    sides = [job(200, 4)], [job(300, 8)]
    time = gate(*sides, "--format", "json").json["time"]
    assert [(side["compute"], side["steps"]) for side in time.values()] == [(0.0008, 4), (0.0024, 8)]
    assert "Compute 200 us → 300 us" in gate(*sides).out


def test_time_is_judged_whatever_is_shown_first_unless_a_metric_is_named(gate):
    def table(host, device):
        return [
            torch_table(
                [("aten::mm", host, host, 1, device, device), ("gemm<1>()", 0, 0, 1, device, device)],
                device_total=device,
            )
        ]

    assert gate(table(10, 8), table(20, 8)).status == FAILED
    assert gate(table(10, 8), table(20, 8), "--metric", "device").status == 0
    assert gate(table(10, 20), table(10, 30)).status == FAILED


def test_a_recordings_wall_time_is_judged_and_not_the_sum_over_its_threads(gate):
    def recorded(total, duration):
        return stacks(total, header=f"# profwalk collapsed stacks\n# duration: {duration}\n")

    assert gate(recorded(100, 4), recorded(400, 2)).status == 0
    assert gate(recorded(100, 2), recorded(100, 4)).status == FAILED


def test_runs_that_are_the_parts_of_one_job_are_added_up_and_are_no_spread(gate):
    def suite(scale):
        return [f"main;test_{name} {cost * scale}\n" for name, cost in (("a", 90), ("b", 3), ("c", 5))]

    assert gate(suite(1), suite(2)).status == FAILED
