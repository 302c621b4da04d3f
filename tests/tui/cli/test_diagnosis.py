"""Verdicts and stragglers, as the commands and the screens give them."""

import json

import pytest
import timelines
from gpu_jobs import Job
from support import FIXTURES, torch_table

RANKS = FIXTURES / "gpu/straggler"


def trace(job):
    return json.dumps({"traceEvents": job.events})


def starved(slow_steps=range(4)):
    job = Job()
    for step in job.steps():
        with job.call("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"):
            job.work(6000 if step in slow_steps else 10)
        job.kernel(10_000)
        with job.call("backward"), job.backward(1):
            job.kernel(100)
        job.item()
    return trace(job)


@pytest.fixture
def summary(cli, saved):
    return lambda text, *options: cli("summary", saved(text), *options, "--format", "json").json


def test_summary_leads_with_the_verdict(summary):
    answer = summary(starved())
    time, verdict = answer["time"], answer["verdict"]
    assert answer["findings"][0]["kind"] == "verdict" and verdict["bound"] == "input"
    assert verdict["value"] == pytest.approx(0.024, rel=0.01) and "num_workers" in verdict["text"]
    assert time["compute"] == 0.0404 and sum(time.values()) == pytest.approx(2 * time["window"])


def test_the_verdict_follows_the_step_and_is_withheld_after_a_drop(summary):
    text = starved(slow_steps=[2])
    assert [summary(text, "--step", step)["verdict"]["bound"] for step in "12"] == ["device", "input"]
    assert "verdict" not in summary(text, "--drop", "aten::mm")


def test_a_trace_of_the_host_is_host_bound(cli):
    answer = cli("summary", RANKS / "rank1.json.gz", "--format", "json").json
    assert (answer["verdict"]["bound"], answer["verdict"]["function"]) == ("host", "read_shard")
    assert list(answer["time"]) == ["window"]


def test_each_device_has_a_verdict(summary):
    job = Job()
    for _ in job.steps():
        job.launch(100, device=1)
        job.launch(10_000, device=0)
    answer = summary(trace(job))
    compute = {each["name"]: each["time"]["compute"] for each in answer["devices"]}
    assert compute == {"GPU 0": 0.04, "GPU 1": 4e-4}
    assert answer["time"] == answer["devices"][0]["time"]


def test_slow_kinds_of_device_work_are_found(summary):
    def kinds(kernel, memory):
        job = Job()
        job.copy(1000, f"Memcpy HtoD ({memory} -> Device)")
        job.kernel(1000, kernel, **{"Input Dims": [[64, 64]] * 2, "Input type": ["float"] * 2})
        return {finding["kind"] for finding in summary(trace(job))["findings"]} & {"float32", "pageable"}

    assert kinds("ampere_sgemm_128x64_nn", "Pageable") == {"float32", "pageable"}
    assert kinds("sm90_xmma_gemm_f32f32_tf32f32_f32_nn", "Pinned") == set()


def test_a_rate_is_printed_with_its_input_type(cli, saved):
    job = Job()
    job.kernel(1000, **{"Input Dims": [[64, 64]] * 2, "Input type": ["c10::Half"] * 2})
    lines = cli("top", saved(trace(job)), "--group", "shape", "--metric", "device").out.splitlines()
    assert any("float16" in line and "524.3M" in line and "aten::mm" in line for line in lines)


def test_a_blocking_copy_is_waiting_and_not_copying(summary):
    job = Job()
    job.kernel(50_000)
    job.runtime("cudaMemcpyAsync", 50_000)
    found = {finding["kind"]: finding for finding in summary(trace(job), "--metric", "host")["findings"]}
    assert found["sync"]["value"] == 0.05 and "copy" not in found


def test_runs_name_the_straggler(cli):
    runs = cli("runs", RANKS, "--format", "json").json["runs"]
    assert [(run["rank"], run["straggler"], run["outlier"]) for run in runs] == [
        (0, False, False),
        (1, True, False),
        (2, False, False),
    ]
    assert runs[1]["causes"][0]["name"] == "read_shard" and runs[0]["values"]["wait"] > 0.2
    in_one_step = cli("runs", RANKS, "--step", "3", "--format", "json").json["runs"]
    assert 0.03 < in_one_step[0]["values"]["wait"] < 0.1
    assert "No straggler among 2 ranks" in cli("runs", RANKS / "rank0.json.gz", RANKS / "rank2.json.gz").out


def test_a_warm_up_on_the_host_is_an_outlier_beside_the_device(summary):
    log = "".join(torch_table([("mm", host, host, 1, 5, 5)], device_total=5) for host in (90, 10, 10, 10))
    assert summary(log, "--metric", "device")["findings"][1]["kind"] == "outlier"


def test_the_list_of_ranks_marks_the_straggler(browse):
    on_straggler, beside = map(str, browse(sorted(RANKS.iterdir()), "5", "j", size=(120, 30)))
    assert "wait" in beside and "straggler +" in on_straggler and "Straggler: rank 1 of 3" in beside


def test_the_first_screen_has_the_verdict_and_enter_shows_its_evidence(browse):
    first, evidence = browse(starved(), "", "enter")
    for words in ("GPU idle 37%", "waiting for the DataLoader", "compute 63%", "num_workers"):
        assert words in str(first)
    assert "DataLoader.__next__\nself idle 24.0 ms" in str(evidence)


def test_runs_are_listed_while_a_step_that_others_lack_is_on_show(browse):
    screen = browse([starved(), "main;work 5\n"], "} 5")
    assert "step 0" in str(screen) and "among 2 runs" in str(screen)


def test_ranks_that_wait_alike_get_no_range(cli, saved):
    first = timelines.ranks()[0]
    assert '"rank": 0' in first
    out = cli("summary", saved(first), saved(first.replace('"rank": 0', '"rank": 1'))).out
    assert "the 2 ranks wait equally long" in out
