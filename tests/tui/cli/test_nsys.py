"""The diagnosis of Nsight Systems exports: set-up, steps, verdicts, ranks and the gate."""

import pytest
from nsight import FILL, GEMM, Capture, training
from pytest import approx


@pytest.fixture
def ask(cli, tmp_path):
    def run(command, capture, *options):
        path = capture.save(tmp_path / f"{len(list(tmp_path.iterdir()))}.sqlite")
        return cli(command, path, "--format", "json", *options)

    return run


def numbers(result):
    return [step["step"] for step in result.json["steps"]]


@pytest.mark.parametrize("name", ["step {}", ""])
def test_the_verdict_leaves_the_set_up_out_and_says_so(ask, name):
    capture = training(name=name)
    capture.call("cudaFree_v3020", 2000, 3000)
    summary = ask("summary", capture).json
    assert summary["verdict"]["bound"] == "device" and "1.00 s of set-up" in summary["verdict"]["text"].replace(
        "1 s", "1.00 s"
    )
    assert summary["time"]["window"] == approx(0.05, abs=0.001)
    assert "Copies" not in ask("summary", capture, "--format", "text").out
    rows = ask("top", capture, "--group", "kernel", "--metric", "device").json["rows"]
    assert sum(row["values"]["self_device"] for row in rows) == approx(0.34506)


@pytest.mark.parametrize("name", ["step {}", ""])
def test_a_cold_first_pass_is_set_up(ask, name):
    capture = training(name=name, steps=9, start=2000)
    if name:
        capture.range("step 9", 1000, 2000)
    capture.kernel(GEMM, 1000.1, 1009)
    capture.kernel(FILL, 1999, 1999.01)
    assert ask("summary", capture).json["time"]["window"] == approx(0.09, abs=0.002)


def test_a_capture_that_the_program_starts_has_no_set_up(ask):
    capture = Capture()
    capture.call("cuProfilerStart", 0, 0.01)
    capture.range("data loading", 1, 100)
    capture.call("cudaMalloc_v3020", 100, 100.1)
    for start in (101, 103, 105):
        capture.kernel(GEMM, start, start + 2)
    verdict = ask("summary", capture).json["verdict"]
    assert (verdict["bound"], verdict["name"]) == ("input", "data loading")


def test_steps_are_not_their_epochs_their_parts_or_the_warm_up(ask):
    capture = training(steps=8)
    capture.range("Warm-up", 999, 1020)
    for start in (1020, 1050):
        capture.range("epoch", start, start + 30)
    for start in range(1000, 1080, 10):
        capture.range("forward", start + 0.05, start + 1)
    assert numbers(ask("steps", capture)) == [12, 13, 14, 15, 16, 17]


@pytest.mark.parametrize("name", ["aten::mm, op_id = {}", "transformer block", "backward"])
def test_operators_and_layers_are_no_steps(ask, name):
    assert "marks no steps" in ask("steps", training(name=name)).err


def test_ranges_with_much_work_between_them_are_no_steps(ask):
    capture = Capture()
    for start in range(0, 100, 10):
        capture.range("forward", start, start + 6)
        capture.kernel(GEMM, start + 1, start + 6)
        capture.kernel(GEMM, start + 7, start + 10)
    assert "marks no steps" in ask("steps", capture).err


def test_a_whole_graph_is_compute(ask):
    capture = Capture()
    capture.graph(1, 100)
    summary = ask("summary", capture).json
    assert (
        summary["time"]["compute"] == approx(0.099) and "--cuda-graph-trace=node" in summary["verdict"]["advice"]
    )


def test_unnamed_host_time_asks_for_nvtx_and_gives_the_samples(ask):
    capture = Capture()
    for start in range(0, 100, 10):
        capture.kernel("stencil", start, start + 1)
        capture.sample(start + 0.5, "main", "wait")
        capture.sample(start + 5, "main", "write_grid")
    verdict = ask("summary", capture).json["verdict"]
    assert verdict["bound"] == "host" and "NVTX" in verdict["advice"] and "write_grid" in verdict["text"]


@pytest.mark.parametrize(("kernel", "advice"), [(FILL, "pin_memory"), ("stencil", "cudaMallocHost")])
def test_the_cure_is_in_the_programs_own_terms(ask, kernel, advice):
    capture = Capture()
    for start in range(0, 100, 10):
        capture.copy(start, start + 9)
        capture.kernel(kernel, start + 9, start + 10)
    assert advice in ask("summary", capture).json["verdict"]["advice"]


@pytest.mark.parametrize(
    ("blocks", "migrates", "advice"), [(1, 0, "few blocks"), (99, 1, "Prefetch"), (99, 0, "Only")]
)
def test_a_busy_device_can_be_mostly_unused(ask, blocks, migrates, advice):
    capture = Capture()
    capture.kernel("add", 1, 100, blocks=blocks)
    for start in range(2, 99 * migrates, 4):
        capture.copy(start, start + 1, kinds=(11, None, None))
    assert advice in ask("summary", capture).json["verdict"]["advice"]


def test_float32_outside_torch_is_cured_in_cublas(ask):
    capture = Capture()
    capture.kernel(GEMM, 1, 100)
    assert "cublasSetMathMode" in ask("summary", capture).json["verdict"]["advice"]


@pytest.mark.parametrize("call", ["cudaHostAlloc", "cudaGetDevice"])
def test_copies_without_kernels_are_no_idle_device(ask, call):
    capture = Capture()
    capture.call(call, 3, 99)
    capture.copy(1, 2)
    capture.copy(100, 101)
    assert ask("summary", capture).json["verdict"]["text"].startswith("No kernels were recorded")


def test_loaders_are_runs_but_the_verdict_is_the_devices(ask):
    capture = training()
    for capture.pid in (90, 91, 92):
        capture.range("decode", 0, 2000)
    assert len(ask("runs", capture).json["runs"]) == 4
    assert ask("summary", capture).json["verdict"]["bound"] == "device"


def test_the_rank_that_the_others_wait_for_is_named(ask):
    capture = Capture()
    for capture.pid, capture.device in ((100, 0), (101, 1), (102, 2)):
        for step in range(5):
            start, late = step * 20, 10 * (capture.device == 1)
            capture.range(f"step {step}", start, start + 20)
            capture.range("augment", start, start + 0.5 + late)
            capture.kernel(GEMM, start + 1 + late, start + 6 + late)
            capture.kernel("ncclDevKernel_AllReduce", start + 6 + late, start + 19)
    (text,) = [each["text"] for each in ask("summary", capture).json["findings"] if each["kind"] == "straggler"]
    assert "ank 1" in text and "augment" in text


@pytest.mark.parametrize("name", ["step {}", ""])
def test_the_gate_judges_the_loop_and_not_the_set_up(cli, tmp_path, name):
    before, later, slower = (
        training(name=name, **change).save(tmp_path / str(number))
        for number, change in enumerate([{}, {"start": 5000}, {"kernel": 12}])
    )
    assert [cli("diff", before, after, "--fail-above", "10").status for after in (later, slower)] == [0, 3]


def test_the_browser_shows_the_verdict_and_the_timeline(browse, tmp_path):
    first, timeline = browse(training().save(tmp_path / "a.sqlite"), "", "7")
    assert "GPU healthy" in str(first) and "main" in str(timeline)


def test_in_a_folder_an_export_stands_for_its_report(cli, tmp_path):
    training().save(tmp_path / "a.sqlite")
    (tmp_path / "a.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report")
    result = cli("runs", tmp_path, "--format", "json")
    assert len(result.json["runs"]) == 1 and not result.err


def test_under_the_verdict_no_cost_of_the_set_up_is_told(cli, tmp_path):
    path = training().save(tmp_path / "a.sqlite")
    text = cli("summary", path).out
    assert "of set-up" in text and "Most device time" not in text
    assert "self" in [each["kind"] for each in cli("summary", path, "--format", "json").json["findings"]]
