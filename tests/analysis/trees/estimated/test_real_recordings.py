import io
import pstats
import subprocess
import sys

import pytest
from profwalk.analysis.trees.estimated.tree import ESTIMATED, estimated_tree
from profwalk.analysis.trees.flat import with_edge_costs
from profwalk.model.profile import tabulate
from profwalk.parsers import load
from pytest import approx
from support import FIXTURES

JOB = """
import argparse, email.message, json

def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

def save():
    return json.dumps([{"n": [n, {"m": n}]} for n in range(300)], indent=1)

def main():
    fib(18)
    save()

main()
"""


def record(folder, profiler):
    (folder / "job.py").write_text(JOB)
    subprocess.run([sys.executable, "-m", profiler, "-o", "job.prof", "job.py"], cwd=folder, check=True)
    return folder / "job.prof"


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    return record(tmp_path_factory.mktemp("cprofile"), "cProfile")


def nodes(tree, name):
    return [node for node in range(len(tree)) if tree.frame_at(node).name == name]


def total_of(rows, name, file=""):
    (total,) = (values["total"] for frame, values in rows if frame.name == name and file in (frame.file or ""))
    return total


def test_the_script_holds_the_run_and_the_importer_all_imports(dump):
    (profile,) = load(dump)
    tree = estimated_tree(profile)
    whole, rows = profile.meta["self_total"], tabulate(tree)
    assert tree.values["total"][tree.children(-1)].sum() == approx(whole)
    assert {tree.frame_at(root).name for root in tree.children(-1)} == {
        "{built-in method builtins.exec}",
        "{method 'disable' of '_lsprof.Profiler' objects}",
    }
    for function in [("<module>", "job.py"), ("_find_and_load",), ("save", "job.py")]:
        assert total_of(rows, *function) == approx(total_of(profile.rows, *function), rel=0.02)


def test_plain_recursion_is_one_exact_node_with_all_its_calls(dump):
    (profile,) = load(dump)
    tree = estimated_tree(profile)
    (fib,) = nodes(tree, "fib")
    assert [tree.frame_at(node).name for node in tree.path(fib)][1:] == ["<module>", "main", "fib"]
    assert tree.values["total"][fib] == approx(total_of(profile.rows, "fib"))
    assert (tree.values["calls"][fib], tree.values[ESTIMATED][fib]) == (8361, 0)


def test_the_pure_python_profiler_has_only_counts(tmp_path):
    (profile,) = load(record(tmp_path, "profile"))
    rows = tabulate(estimated_tree(profile))
    slack = 0.01 * total_of(profile.rows, "main", "job.py")  # `save` can take under a millisecond.
    for name in ("main", "fib", "save"):
        assert total_of(rows, name, "job.py") == approx(total_of(profile.rows, name, "job.py"), 0.1, slack)


@pytest.mark.parametrize(
    "kept", ["job.py", "job.py|builtins.exec|_find_and_load|_load_unlocked|exec_module|_removed"]
)
def test_a_total_does_not_shrink_where_its_callees_are_cut_off(dump, kept):
    text = io.StringIO()
    pstats.Stats(str(dump), stream=text).sort_stats("cumulative").print_stats(kept).print_callees(kept)
    (profile,) = load(text.getvalue().encode())
    rows = tabulate(estimated_tree(profile))
    for name in ("<module>", "main", "save"):
        assert total_of(rows, name, "job.py") >= 0.8 * total_of(profile.rows, name, "job.py") - 0.005


@pytest.mark.parametrize("name", ["pstats-callers.txt", "pstats-callees.txt"])
def test_a_listing_without_its_table(name):
    (profile,) = load(FIXTURES / name)
    tree = estimated_tree(profile)
    (save,) = nodes(tree, "save")
    assert [tree.frame_at(node).name for node in tree.path(save)] == ["main", "save"]
    assert (tree.values["total"][save], tree.values[ESTIMATED][save]) == (approx(0.125, abs=0.002), 0)


def test_a_listing_whose_root_is_also_called_from_below(dump):
    text = io.StringIO()
    pstats.Stats(str(dump), stream=text).print_callers()
    (listing,) = load(text.getvalue().encode())
    tree = estimated_tree(with_edge_costs(listing))
    assert tree.frame_at(tree.values["total"].argmax()).name == "{built-in method builtins.exec}"


def test_totals_that_count_each_depth_of_a_cycle_do_not_leak_time():
    (profile,) = load(FIXTURES / "callgrind-yappi.out")
    rows = tabulate(estimated_tree(profile))
    for name in ("save", "split", "_iterencode_dict"):
        assert total_of(rows, name) == approx(total_of(profile.rows, name), rel=0.01)
