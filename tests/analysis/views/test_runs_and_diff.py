import cProfile
import os
import random
import runpy

import pytest
from profwalk.parsers.sources import inputs
from profwalk.parsers.sources.follow import Follower
from pytest import approx
from support import CUDA_TABLE, FIXTURES, GPU_EVENTS, event, fixture, paths, rows, torch_table, trace, view_of


def steps(*times):
    return "".join(torch_table([("mm", time, time, 2), ("add", 1, 1, 1)]) for time in times)


def changes(cli, before, after, *options):
    return cli("diff", before, after, "--format", "json", *options).json["rows"]


def test_a_row_that_a_cut_table_leaves_out_is_missing_not_zero(cli, saved):
    log = steps(1, 2, 9) + torch_table([("add", 1, 1, 1)], total=50) * 4
    row = cli("top", saved(log), "--format", "json").json["rows"][0]
    assert (row["name"], row["values"]["self"], row["runs"]) == ("mm", 0.002, 3)
    assert row["spread"]["self"] == approx({"min": 0.001, "max": 0.009, "p95": 0.0083})


def test_trees_merge_by_path_and_callers_are_medians_too():
    view = view_of("a;x 1\nb;x 10\n", "a;x 3\nb;x 20\n", "a;x 50\nb;x 30\nc;x 4\n")
    assert paths(view.tree(folded=True)) == {"a": 3, "a;x": 3, "b": 20, "b;x": 20, "c": 4, "c;x": 4}
    assert rows(view.table)["x"]["self"] == 23


def test_formats_are_never_pooled(cli, saved):
    result = cli("top", saved(fixture("importtime.txt") + steps(1, 3)), "--format", "json")
    assert [row["name"] for row in result.json["rows"]] == ["mm", "add"] and "2 of 3 runs" in result.err


def test_a_warm_up_is_an_outlier_and_ordinary_spread_is_not(cli, saved):
    generator = random.Random(0)
    warm_up = torch_table([("linear", 1, 802, 1), ("mm", 5, 801, 2)], total=803)
    usual = "".join(
        torch_table([("linear", 1, 1 + t, 1), ("mm", t, t, 2)])
        for t in (generator.uniform(8, 24) for _ in range(60))
    )
    path = saved(warm_up + usual)
    odd = [run for run in cli("runs", path, "--format", "json").json["runs"] if run["outlier"]]
    assert [(run["run"], run["causes"][0]["name"], run["values"]["self"]) for run in odd] == [(1, "mm", 0.803)]
    assert cli("summary", path, "--format", "json").json["findings"][1]["kind"] == "outlier"


@pytest.mark.parametrize("parallel_from", [0, 1 << 30])
def test_the_straggler_among_ranks_with_one_file_unreadable(parallel_from, cli, saved, monkeypatch):
    monkeypatch.setattr(inputs, "PARALLEL_BYTES", parallel_from)
    for rank, time in enumerate([100, 101, 190, 100]):
        saved(
            trace([event("step", 0, time + 5), event("load", 1, time)], distributedInfo={"rank": rank}),
            f"ranks/{rank}.json",
        )
    result = cli("summary", saved("junk", "ranks/notes.txt").parent)
    assert result.status == 0 and "notes.txt" in result.err
    assert "run 3 (2.json rank 2)" in result.out and "+89.5 us in load" in result.out


def test_a_planted_regression_is_the_first_row(cli, tmp_path):
    for name, scale, blank_lines in (("before", 1, 0), ("after", 30, 7)):
        script = tmp_path / name / "workload.py"
        script.parent.mkdir()
        script.write_text("\n" * blank_lines + fixture("workload.py"))
        profiler = cProfile.Profile()
        profiler.runcall(runpy.run_path(str(script))["main"], scale)
        profiler.dump_stats(tmp_path / f"{name}.prof")
    found = changes(cli, tmp_path / "before.prof", tmp_path / "after.prof")
    assert found[0]["name"] == "compress" and found[0]["delta"]["self"] > 0 and found[0]["delta"]["calls"] == 0
    assert all(row["before"] and row["after"] for row in found)


def pstats_rows(*functions):
    return "".join(f"1 {time:.3f} {time:.3f} {time:.3f} {time:.3f} {place}\n" for time, place in functions)


def test_functions_match_across_edits_and_namesakes_stay_apart(cli, saved):
    old, new = "/a/lib/python3.9/site-packages/net/m.py", "/b/env/lib/python3.12/site-packages/net/m.py"
    before = pstats_rows(
        (1, f"{old}:10(forward)"),
        (2, f"{old}:20(forward)"),
        (3, "/x/app/a.py:1(load)"),
        (4, "/x/app/b.py:1(load)"),
        (0.5, "/x/app/a.py:9(old)"),
    )
    after = pstats_rows(
        (1, f"{new}:20(forward)"),
        (2, f"{new}:30(forward)"),
        (3, "/y/app/a.py:5(load)"),
        (9, "/y/app/b.py:1(load)"),
        (0.7, "/y/app/a.py:9(fresh)"),
    )
    found = [
        (row["name"], row["delta"]["self"], row["status"]) for row in changes(cli, saved(before), saved(after))
    ]
    assert found == [
        ("load", 5, None),
        ("fresh", 0.7, "new"),
        ("old", -0.5, "gone"),
        ("forward", 0, None),
        ("forward", 0, None),
        ("load", 0, None),
    ]


@pytest.mark.parametrize(
    "pair",
    [("pstats-recursion.txt", "cprofile-recursion.prof"), ("torch-plain.txt", "torch-trace-shapes-memory.json")],
)
def test_text_against_the_same_profilers_own_file(pair, cli):
    found = changes(cli, *(FIXTURES / name for name in pair))
    assert all(row["delta"]["calls"] == 0 for row in found if row["name"] != "[memory]")


def test_a_cut_name_matches_its_whole_one(cli, saved):
    name = "autograd::engine::evaluate_function: ConvolutionBackward0"
    (row,) = changes(cli, saved(torch_table([(name[:52] + "...", 1, 1, 1)])), saved(trace([event(name, 0, 3000)])))
    assert row["delta"]["self"] == 0.002


def test_a_row_below_a_cut_is_unlisted_not_new(cli, saved):
    found = changes(cli, saved(torch_table([("mm", 5, 5, 1)], total=9)), saved(steps(5)))
    assert [(row["status"], row["delta"]) for row in found if row["name"] == "add"] == [("unlisted", None)]


def test_a_change_below_the_cut_is_placed_under_its_operator(cli, saved):
    before, after = (torch_table([("linear", 1, 2 + t, 1), ("mm", 1, 1 + t, 2)], total=3 + t) for t in (1, 801))
    assert "Not listed: +800 ms under mm" in cli("diff", saved(before), saved(after)).out


def test_changes_within_the_spread_are_noise(cli, saved):
    base = saved(steps(900, 10, 12, 14, 11, 13))
    assert changes(cli, base, saved(steps(13.5, 13.6, 13.7)))[0]["status"] == "noise"
    assert changes(cli, base, saved(steps(30, 31, 32)))[0]["status"] is None


def test_samples_against_seconds(cli, saved):
    status, out, err = cli("diff", saved("a;b 3\n"), saved(CUDA_TABLE))
    assert (status, out) == (1, "") and "samples" in err and "seconds" in err


def test_fail_above_and_one_run_of_a_file(cli, saved):
    log = saved(steps(9, 10))
    assert [cli("diff", f"{log}@1", f"{log}@2", "--fail-above", limit).status for limit in (9, 10, "11%")] == [
        3,
        0,
        0,
    ]
    assert cli("diff", f"{log}@2", f"{log}@1", "--fail-above", 0).status == 0
    assert cli("diff", f"{log}@1", f"{log}@3").status == 2
    assert (
        "| `mm` | +1 ms | 9 ms | 10 ms | 1.11x |"
        in cli("diff", f"{log}@1", f"{log}@2", "--format", "markdown").out
    )


def test_device_time_can_be_compared(cli, saved):
    slower = [{**e, "dur": 80} if e["name"] == "gemm" else e for e in GPU_EVENTS]
    found = changes(
        cli, saved(trace(GPU_EVENTS)), saved(trace(slower)), "--metric", "device", "--group", "function"
    )
    assert {row["name"] for row in found[:2]} == {"gemm", "aten::mm"} and found[0]["delta"]["self_device"] == 30e-6


def times(follower):
    return [round(rows(run.profile)["mm"]["self"] * 1000) for _ in range(3) for run in follower.poll()]


def test_follow_adds_each_report_once_it_is_whole(saved):
    log = saved(steps(1))
    follower = Follower(str(log))
    assert times(follower) == [1]
    seen = []
    with open(log, "a") as file:
        text = "".join(f"chatter {n}\n" * 150 + steps(n) for n in range(2, 9))
        for start in range(0, len(text), 97):
            file.write(text[start : start + 97])
            file.flush()
            seen += [run.profile for run in follower.poll()]
    assert [(round(rows(p)["mm"]["self"] * 1000), len(p.rows), p.warnings) for p in seen] == [
        (n, 2, []) for n in range(2, 9)
    ]


def test_follow_survives_truncation_and_rotation(saved):
    log = saved(steps(1) + steps(7)[:520])
    follower = Follower(str(log))
    assert times(follower) == [1]
    log.write_text(steps(2, 3, 4))
    assert times(follower) == [2, 3, 4]
    log.rename(log.with_suffix(".1"))
    assert times(follower) == []
    log.write_text(steps(5))
    assert times(follower) == [5]


def test_follow_a_pipe_to_its_end():
    reading, writing = os.pipe()
    follower = Follower("-", stdin=reading)
    os.write(writing, (steps(1) + fixture("uftrace-report-all.txt")).encode())
    assert times(follower) == [1]
    os.close(writing)
    assert [run.profile.format for run in follower.poll()] == ["uftrace-report"] and follower.ended
    os.close(reading)


@pytest.mark.parametrize(("total", "is_outlier"), [(112, False), (120, True)])
def test_among_equal_runs_an_outlier_is_one_over_fifteen_percent(cli, saved, total, is_outlier):
    log = saved("".join(torch_table([("mm", time, time, 1)]) for time in (100, 100, 100, 100, total)))
    assert cli("runs", log, "--format", "json").json["runs"][-1]["outlier"] is is_outlier
