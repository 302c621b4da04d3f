import pytest
from gpu_jobs import Job
from profwalk.analysis.trace.device.arithmetic import flops_of
from profwalk.analysis.trace.device.efficiency import input_types, throughputs, transfers, with_efficiency
from profwalk.model.details import Inputs
from support import rows

HEADS = [2, 4, 16, 8]
STRIDED = ["", "", "", "[2, 2]", "[1, 1]", "[1, 1]"]


@pytest.mark.parametrize(
    ("operator", "dims", "concrete", "flops"),
    [
        ("mm", [[2, 3], [3, 5]], [], 60),
        ("addmm", [[5], [2, 3], [3, 5]], [], 60),
        ("bmm", [[7, 2, 3], [7, 3, 5]], [], 420),
        ("matmul", [[4, 1, 2, 3], [7, 3, 5]], [], 1680),
        ("matmul", [[7, 2, 3], [3]], [], 84),
        ("matmul", [[3], [7, 3, 5]], [], 210),
        ("linear", [[7, 2, 3], [5, 3], [5]], [], 420),
        ("conv2d", [[2, 4, 8, 8], [6, 2, 3, 3]], STRIDED, 2 * 2 * 16 * 108),
        ("conv2d", [[4, 8, 8], [6, 4, 3, 3]], ["", "", "", "[1]", "[0]", "[2]"], 2 * 16 * 216),
        ("convolution", [[2, 4, 8, 8], [4, 6, 3, 3]], [*STRIDED, "True"], 2 * 2 * 64 * 216),
        (
            "convolution_backward",
            [[2, 6, 4, 4], [2, 4, 8, 8], [6, 4, 3, 3]],
            [""] * 10 + ["[False, True, True]"],
            13824,
        ),
        ("scaled_dot_product_attention", [HEADS] * 3, [""] * 5 + ["False"], 4 * 8 * 16 * 16 * 8),
        ("scaled_dot_product_attention", [HEADS] * 3, [""] * 5 + ["True"], 2 * 8 * 16 * 16 * 8),
        ("_flash_attention_backward", [[2, 16, 4, 8]] * 4, [""] * 12, 10 * 8 * 16 * 16 * 8),
        ("conv2d", [[2, 4, 8, 8], [6, 4, 3, 3]], [], None),
        ("conv2d", [[2, 4, 8, 8], [6, 4, 3, 3]], ["", "", "", "[1]", "same", "[1]"], None),
        ("mm", [[], []], [], None),
        ("mm", ["x", None], [], None),
    ],
)
def test_flops(operator, dims, concrete, flops):
    assert flops_of(f"aten::{operator}", Inputs(dims, [], concrete)) == flops


def inputs(kind, *dims):
    return {"Input Dims": dims, "Input type": [kind] * len(dims)}


def test_rates_are_over_device_time_with_the_input_type():
    job = Job()
    for _ in job.steps(2):
        with job.operator("aten::linear", **inputs("float", [100, 200], [50, 200])):
            job.kernel(100, "ampere_sgemm_128x64_nn", **inputs("float", [100, 200], [200, 50]))
        job.kernel(10, "nvjet", **inputs("c10::BFloat16", [10, 20], [20, 50]))
        job.copy(20, size=100_000)
    profile = with_efficiency(job.profile())
    types = input_types(profile.events)
    found = {
        (f.name, types[f]): (v["flops"], v["flops_per_second"]) for f, v in profile.by_shape.rows if "flops" in v
    }
    assert found == {
        ("aten::linear", "float32"): pytest.approx((4e6, 2e10)),
        ("aten::mm", "float32"): pytest.approx((4e6, 2e10)),
        ("aten::mm", "bfloat16"): pytest.approx((4e4, 2e9)),
    }
    first_step = throughputs(profile.events, profile.events.steps.window(0))
    assert [each.flops for each in first_step] == [2e6, 2e6, 2e4]
    (copies,) = transfers(profile.events)
    assert copies.is_pageable and rows(profile)[copies.frame.name]["bytes_per_second"] == pytest.approx(5e9)


def test_autocast_records_an_operator_twice_and_its_arithmetic_counts_once():
    job, shapes = Job(), ([100, 200], [50, 200])
    with job.operator("aten::linear", **inputs("float", *shapes)):
        job.kernel(10, "cast", "aten::copy_")
        with job.operator("aten::linear", **inputs("c10::BFloat16", *shapes)):
            job.kernel(10, "nvjet")
    events = job.profile().events
    assert [(each.input_type, each.flops) for each in throughputs(events)] == [("bfloat16", 2e6)]
    assert list(input_types(events).values()) == ["bfloat16"]


def test_an_element_of_fp4_holds_two_values():
    job = Job()
    job.kernel(10, operator="aten::_scaled_mm", **inputs("c10::Float4_e2m1fn_x2", [64, 32], [32, 64]))
    assert throughputs(job.profile().events)[0].flops == 2 * 64**3
