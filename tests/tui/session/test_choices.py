"""What the browser opens on."""

from support import CUDA_TABLE, GPU_EVENTS, torch_table, trace

HOST_BOUND = torch_table([("aten::mm", 90, 90, 1, 2, 2), ("gemm<1>(int)", 0, 0, 1, 2, 2)], device_total=2)


def test_a_table_opens_on_the_side_that_bounds_it(browse):
    assert "device" in browse(CUDA_TABLE).lines[0] and "device" not in browse(HOST_BOUND).lines[0]
    assert "device" not in browse(CUDA_TABLE, options=["--metric", "host"]).lines[0]


def test_operators_come_without_their_kernels_which_a_search_still_finds(browse):
    operators, found = browse(CUDA_TABLE, "", "/ g e m m enter")
    assert "aten::addmm" in operators and "gemm" not in operators
    assert "gemm" in found.cursor and "kernel" in found.lines[1]


def test_a_gpu_trace_opens_on_its_verdict(browse):
    assert browse(trace(GPU_EVENTS)).tab == "Summary"


def test_the_demo_has_a_trace_with_a_slow_step(browse):
    assert "save_checkpoint" in browse([], "[ 6", options=["--demo"])
