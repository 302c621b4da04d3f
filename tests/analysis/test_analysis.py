import numpy as np
import pytest
from profwalk.analysis.errors import NotAvailableError
from profwalk.analysis.findings import findings
from profwalk.analysis.metrics import amount
from profwalk.analysis.names import Grouper
from profwalk.analysis.plumbing import plumbing_mask
from profwalk.analysis.search import SearchIndex, matched_letters
from profwalk.analysis.study import Transform
from profwalk.parsers import Frame
from profwalk.tui.source_files import find_source
from pytest import approx
from support import CUDA_TABLE, FIXTURES, GPU_EVENTS, fixture, paths, rows, trace, view_of


def found(view):
    return {(f.kind, f.subject and f.subject.name): f for f in findings(view, view.metrics[0])}


def step(verb, *frames):
    return (Transform(verb, frozenset(frames)),)


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (182.883, "seconds", "182.9 s"),
        (0.005, "seconds", "5 ms"),
        (0.99999, "seconds", "1.00 s"),
        (-4.6e-7, "seconds", "-460 ns"),
        (1536, "bytes", "1.50 KB"),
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
    assert view.coverage(view.metrics[0]).startswith("3 of 568 functions, ")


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


def test_the_edge_walk_reaches_every_function():
    view = view_of(FIXTURES / "cprofile-recursion.prof")
    tree = view.tree(folded=False)
    assert {tree.frame_at(node) for node in range(len(tree))} == set(view.table.frames)
    assert paths(tree, "calls")["main;split;checksum"] == 16 and view.structure == "edges"


def test_a_cost_that_only_adds_up_is_found_at_the_head_of_its_chain():
    stacks = "".join(f"main;site{n};quantize;inner;{leaf} 5\nmain;site{n} 15\n" for n in range(4) for leaf in "xy")
    assert [(name, f.value) for (kind, name), f in found(view_of(stacks)).items() if kind == "spread"] == [
        ("quantize", 40)
    ]


def test_the_hotspot_names_the_phase_that_it_belongs_to():
    view = view_of(
        "main;load;build;a;init;fill 10\nmain;load;build;b;init;fill 9\nmain;load 2\nmain;x 18\nmain;y 18\n"
    )
    assert found(view)["self", "fill"].text.endswith("(33.3%), under load")


def test_imports_count_nested_ones_once():
    load = "_find_and_load (<frozen importlib._bootstrap>:1)"
    torch = f"<module> (app.py:1);{load};<module> (torch/__init__.py:1)"
    finding = found(view_of(f"{torch} 5\n{torch};{load};<module> (sympy/core.py:1) 2\n<module> (app.py:1) 3\n"))[
        "imports", "<module>"
    ]
    assert finding.value == 7 and "torch 5 samples, sympy 2 samples" in finding.text


def test_cheap_calls_copies_and_the_device():
    cheap = found(
        view_of("3000000 0.400 0.000 0.400 0.000 {isinstance}\n1 1.000 1.000 1.400 1.400 a.py:1(main)\n")
    )
    assert cheap["calls", "{isinstance}"].cost == 0.4
    kinds = found(view_of(trace(GPU_EVENTS)))
    assert (
        kinds["copy", "Memcpy HtoD"].cost == approx(20e-6)
        and "communication 30.0%" in kinds["busy", "aten::mm"].text
    )


FRAMES = [
    Frame("choose_qparams_affine", "quant/primitives.py", 577),
    Frame("apply_rotary_emb", "llama/model.py", 386),
    Frame("forward", "llama/model.py", 380),
    Frame("HTTPServer.handleRequest"),
    Frame("a_chqp"),
    Frame("aten::mm", detail="[[64, 512]]"),
]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("chqp", [4, 0]),
        ("rotray emb", [1]),
        ("model.py:386", [1]),
        ("MODEL", [1, 2]),
        ("hshr", [3]),
        ("64, 512", [5]),
        ("forwrad", [2]),
        ("xqzwvk", []),
        ("rotary nonsense", []),
        ("(.*", []),
        (" ", []),
    ],
)
def test_search_ranks_by_tier_then_cost(query, expected):
    assert [match.item for match in SearchIndex(FRAMES, -np.arange(6.0)).search(query)] == expected


def test_matched_letters():
    assert matched_letters(FRAMES[0], "chqp") == {0, 1, 7, 8}
    assert matched_letters(FRAMES[1], "emb") == {13, 14, 15}


def test_source_is_found_by_root_folder_or_environment(saved, tmp_path, monkeypatch):
    mine = saved("\n\ndef f():\n    pass\n", "shop/cart.py")
    assert find_source(Frame("f", "/srv/old/shop/cart.py", 3), [str(tmp_path)])[::2] == (str(mine), 3)
    monkeypatch.chdir(tmp_path)
    assert find_source(Frame("f", "shop/cart.py")).line == 3
    assert find_source(Frame("f", "shop/cart.py", 900)).doubt
    assert find_source(Frame("approx", "/opt/x/site-packages/pytest/__init__.py")).path == pytest.__file__
    with pytest.raises(NotAvailableError, match=r"(?s)--source-root.*/opt/x/site-packages/other/cart\.py"):
        find_source(Frame("f", "/opt/x/site-packages/other/cart.py"), [str(mine.parent)])
