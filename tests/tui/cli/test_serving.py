"""Inference steps, kernel families and launch details, as the commands and the browser give them."""

import json

import pytest
from gpu_jobs import Job
from serving import served, vllm_mark


@pytest.fixture
def traced(tmp_path):
    def save(job, name="trace", **header):
        (path := tmp_path / f"{name}.json").write_text(json.dumps({**header, "traceEvents": job.events}))
        return path

    return save


def test_steps_have_their_stage_and_a_prefill_is_no_outlier(cli, traced):
    job = Job()
    for mark, length in [
        (vllm_mark(1, 500), 9000),
        *((vllm_mark(decoding=1), n) for n in (1000, 1000, 3000, 1000)),
    ]:
        with job.call(mark):
            job.kernel(length)
            job.wait()
    steps = cli("steps", traced(job), "--format", "json").json["steps"]
    assert [step["stage"] for step in steps] == ["prefill", *["decode"] * 4]
    assert [step["outlier"] for step in steps] == [False, False, False, True, False]
    assert "prefill, 500 tokens" in cli("steps", traced(job)).out


def test_a_long_pass_of_unknown_stage_is_no_outlier(cli, traced):
    job = Job()
    for length in (9000, 1000, 1000, 1000):
        with job.function("execute_model", "vllm/worker/model_runner.py"):
            job.kernel(length)
            job.wait()
    assert [step["outlier"] for step in cli("steps", traced(job), "--format", "json").json["steps"]] == [False] * 4


def test_each_stage_has_its_verdict(cli, traced):
    path = traced(served(prefill=200_000, scheduling=4000))
    found = cli("summary", path, "--format", "json").json
    assert [(each["stage"], each["verdict"]["bound"]) for each in found["stages"]] == [
        ("prefill", "device"),
        ("decode", "host"),
    ]
    text = cli("summary", path).out
    assert "Decode: 6 steps of 7.03 ms, batch 4" in text and text.count("--async-scheduling") == 1


def test_a_decode_step_lasts_as_long_as_its_kernels_where_the_host_runs_ahead(cli, traced):
    decode = cli("summary", traced(served(waits=False)), "--format", "json").json["stages"][-1]
    assert decode["interval"] == pytest.approx(0.003, rel=0.01) and decode["verdict"]["bound"] == "device"


def families(cli, path, *options):
    rows = cli("top", path, "--group", "family", "--format", "json", *options).json["rows"]
    return {row["name"]: round(row["values"]["self_device"] * 1e6) for row in rows}


def test_one_kernel_can_serve_two_families(cli, traced):
    job = Job()
    with job.function("stem"):
        job.kernel(300, "sgemm", "aten::cudnn_convolution")
    job.kernel(200, "sgemm")
    job.copy(50)
    path = traced(job)
    assert families(cli, path) == {"convolution": 300, "matmul": 200, "copy": 50}
    assert families(cli, path, "--focus", "stem") == {"convolution": 300}
    assert families(cli, path, "--focus", "matmul") == {"matmul": 200}
    assert families(cli, path, "--drop", "matmul") == {"convolution": 300, "copy": 50}


def test_replayed_kernels_are_listed_and_not_their_replay(cli, traced):
    found = cli("top", traced(served(prefill=100)), "--format", "json").json
    assert (found["group"], found["rows"][0]["name"]) == ("kernel", "nvjet_a")


def test_a_kernel_has_the_launch_that_costs_most(cli, traced):
    job, recorded = Job(), {"block": [128, 1, 1], "registers per thread": 40, "est. achieved occupancy %": 25}
    job.launch(10, grid=[1, 1, 1], **recorded)
    job.launch(90, grid=[64, 2, 1], **recorded)
    job.launch(50, "odd", grid="wide", block=[1.5], **{"shared memory": 512})
    job.launch(5, "plain")
    rows = cli("top", traced(job), "--group", "kernel", "--format", "json").json["rows"]
    assert [row.get("launch") for row in rows] == [
        {"grid": [64, 2, 1], "block": [128, 1, 1], "registers": 40, "occupancy": 25, "configs": 2},
        {"shared_memory": 512, "configs": 1},
        None,
    ]


@pytest.mark.parametrize(
    ("after", "words"),
    [
        ({"decode": 4500}, "Slower by 49%: 3.08 ms → 4.58 ms a decode step; compute +1.50 ms, most in matmul"),
        ({"scheduling": 2050}, "idle +2 ms, most from host code"),
        ({"decodes": 12}, "About as fast"),
    ],
)
def test_a_diff_says_which_part_made_the_difference(cli, traced, after, words):
    assert words in cli("diff", traced(served(), "before"), traced(served(**after), "after")).out


def test_the_browser_explains_a_diff_and_shows_a_kernels_launch(browse, traced):
    before, after = traced(served(), "before"), traced(served(decode=4500), "after")
    screen = browse([before, after], options=["--diff", "--metric", "host"])
    assert "Slower by 49%" in screen and "Families: matmul +" in screen and "Largest change" not in screen
    job = Job()
    job.launch(90, grid=[64, 2, 1], block=[128, 1, 1], **{"shared memory": 2048, "est. achieved occupancy %": 25})
    under_cursor, details = browse(traced(job), "2", "i", options=["--group", "kernel"])
    assert "grid 64x2 · block 128 · shared 2 KiB · est. occupancy 25%" in under_cursor and "64x2" in details


def test_the_gate_sees_time_between_steps_and_not_their_number(cli, traced):
    def status(**after):
        return cli(
            "diff", traced(served(), "before"), traced(served(**after), "after"), "--fail-above", "5"
        ).status

    assert (status(scheduling=1000), status(decodes=20)) == (3, 0)


def test_sends_and_receives_name_no_straggler(cli, traced):
    paths = []
    for rank, (compute, wait) in enumerate([(1000, 8000), (8000, 1000)]):
        job = Job()
        for _ in job.steps():
            job.kernel(compute)
            job.launch(wait, "ncclDevKernel_SendRecv")
            job.wait()
        paths.append(traced(job, f"rank{rank}", distributedInfo={"rank": rank}))
    assert not any(run["straggler"] for run in cli("runs", *paths, "--format", "json").json["runs"])


def test_one_odd_step_does_not_decide_a_diff(cli, traced):
    def trained(odd):
        job = Job()
        for step in job.steps(6):
            job.work(odd * (step == 2))
            job.kernel(5000)
            job.wait()
        return traced(job, f"odd{odd}")

    assert "About as fast" in cli("diff", trained(0), trained(90_000)).out


@pytest.mark.parametrize(
    ("computes", "advice"), [((1000, 8000), "Speed the straggler"), ((1000, 1000), "Overlap")]
)
def test_compared_ranks_are_not_advised_to_look_for_a_straggler(cli, traced, computes, advice):
    paths = []
    for rank, compute in enumerate(computes):
        job = Job()
        for _ in job.steps():
            job.kernel(compute)
            job.launch(15_000 - compute, "multimem_all_reduce_kernel")
            job.wait()
        paths.append(traced(job, f"rank{rank}", distributedInfo={"rank": rank}))
    assert cli("summary", *paths, "--format", "json").json["verdict"]["advice"].startswith(advice)
