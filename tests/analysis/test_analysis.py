import pytest
from profwalk.analysis.errors import NotAvailableError
from profwalk.analysis.frames.names import Grouper
from profwalk.analysis.frames.plumbing import plumbing_mask
from profwalk.analysis.metrics import amount, metrics_of
from profwalk.analysis.trees.flat import flat_total
from profwalk.analysis.views.query import Transform
from profwalk.model.profile import Profile, Table, columns_from
from profwalk.parsers import Frame
from pytest import approx
from support import CUDA_TABLE, FIXTURES, GPU_EVENTS, fixture, paths, rows, trace, view_of


def step(verb, *frames):
    return (Transform(verb, frozenset(frames)),)


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (182.883, "seconds", "182.9 s"),
        (0.005, "seconds", "5 ms"),
        (0.99999, "seconds", "1.00 s"),
        (-4.6e-7, "seconds", "-460 ns"),
        (1536, "bytes", "1.50 KiB"),
        (3762505, "calls", "3.76M"),
        (0.01, "percent", "<0.1"),
        (float("nan"), "seconds", ""),
    ],
)
def test_amounts(value, unit, text):
    assert amount(value, unit) == text


@pytest.mark.parametrize(
    ("frame", "package"),
    [
        (Frame("f", "/opt/env/lib/python3.10/site-packages/torch/nn/x.py"), "torch"),
        (Frame("f", "C:\\Python\\Lib\\site-packages\\six.py"), "six"),
        (Frame("f", "/usr/lib/python3.11/json/encoder.py"), "json"),
        (Frame("f", "/srv/shop/cart.py"), "shop"),
        (Frame("f", "<frozen importlib._bootstrap>"), "importlib"),
        (Frame("{method 'to' of 'torch._C._TensorBase' objects}"), "torch"),
        (Frame("{built-in method builtins.len}"), "[built-in]"),
        (Frame("aten::mm"), "aten"),
    ],
)
def test_packages(frame, package):
    assert Grouper(False, False).package(frame) == package


def test_plumbing_rules_and_patterns():
    frames = [Frame("Linear._call_impl", "torch/nn/modules/module.py"), Frame("_find_and_load", None, 1002)]
    frames += [
        Frame("run", "/usr/lib/python3.11/threading.py"),
        Frame("run", "job.py"),
        Frame("Job.retry", "lib/x.py"),
    ]
    assert plumbing_mask(frames).tolist() == [True, True, True, False, False]
    for pattern in ("retry", "Job.*", "lib/*", "re(try|do)"):
        assert plumbing_mask(frames[3:], [pattern]).tolist() == [False, True]


def test_a_folded_wrapper_stays_in_the_table():
    view = view_of("main;wrapper 7\nmain;wrapper;f 3\n")
    assert (
        paths(view.tree(folded=True), "self") == {"main": 7, "main;f": 3}
        and rows(view.table)["wrapper"]["self"] == 7
    )


def test_device_time_counts_once():
    view = view_of(CUDA_TABLE)
    assert view.total(view.metrics[1]) == approx(0.01) and view.covered(view.metrics[1]) == approx(1)
    without_footer = view_of(CUDA_TABLE.partition("Self CPU time total")[0])
    assert without_footer.total(view.metrics[1]) == approx(0.01)
    assert view_of(trace(GPU_EVENTS), group="package").table.values["self_device"].sum() == approx(100e-6)


def test_a_cut_list_says_so():
    text = fixture("pstats-recursion.txt")
    view = view_of(
        "\n".join(text.splitlines()[:8]).replace("time\n", "time\nList reduced from 568 to 3 due to x\n", 1)
    )
    assert view.coverage(view.metrics[0]) == "The report lists only 3 of 568 functions, with 80.2% of the time."


def test_running_lines_group_by_function_unless_asked():
    stacks = "main (a.py:3);f (a.py:8) 2\nmain (a.py:4);f (a.py:9) 5\n"
    assert paths(view_of(stacks).tree(folded=False)) == {"main": 7, "main;f": 7}
    assert len(view_of(stacks, group="line").table) == 4


def test_a_flat_group_has_no_total_since_totals_nest():
    assert rows(view_of(CUDA_TABLE, group="package").table)["aten"] == approx(
        {"self": 0.009, "self_device": 0.01, "calls": 9}
    )


def test_transforms_of_a_flat_report():
    view = view_of(CUDA_TABLE, transforms=step("drop", Frame("aten::addmm")))
    assert [view.total(metric) for metric in view.metrics[:2]] == approx([0.006, 0.002])
    with pytest.raises(NotAvailableError, match="no call stacks"):
        view_of(CUDA_TABLE, transforms=step("merge", Frame("aten::addmm")))


def test_merging_along_measured_edges_keeps_the_total():
    dump = FIXTURES / "cprofile-recursion.prof"
    before, after = view_of(dump), view_of(dump, transforms=step("merge", Frame("checksum", "workload.py", 8)))
    assert after.table.values["self"].sum() == approx(before.table.values["self"].sum())
    assert rows(after.table)["encode"]["self"] == approx(rows(before.table)["encode"]["total"])


def test_a_root_a_little_over_the_stated_total_is_all_of_it(cli, saved):
    header = (
        "9 function calls in 1.000 seconds\nncalls tottime percall cumtime percall filename:lineno(function)\n"
    )
    out = cli("top", saved(header + "9 1.000 0.111 1.012 0.112 a.py:1(main)\n")).out
    assert "1.01 s  100.0" in out


def test_a_cut_table_of_any_metric_is_no_smaller_than_its_largest_row():
    table = Table([Frame("main")], columns_from([{"self_cycles": 2.0, "total_cycles": 9.0}]))
    profile = Profile("perf-report", table, meta={"units": {"self_cycles": "cycles"}})
    assert flat_total(profile, metrics_of(profile)[0]) == 9
