"""The user's own code, and threads that only sleep."""

import pytest
from profwalk.analysis.findings.own_code import library_calls, own_caller
from profwalk.analysis.frames.ownership import is_own_code
from profwalk.analysis.trees.sleepers import without_sleepers
from profwalk.parsers import Frame
from support import one, trace, view_of
from traces import calls

LIB = "/env/site-packages/pandas"
JOB = f"""\
_run (runpy.py:1);<module> (job.py:9);margin (job.py:4);iterrows ({LIB}/frame.py:7);new ({LIB}/series.py:2) 60
_run (runpy.py:1);<module> (job.py:9);margin (job.py:5);wrapper ({LIB}/util.py:1);get ({LIB}/series.py:9) 15
_run (runpy.py:1);<module> (job.py:9);margin (job.py:5) 5
_run (runpy.py:1);<module> (job.py:10);apply ({LIB}/frame.py:1);each ({LIB}/apply.py:1);score (job.py:7) 20
"""
START = "_bootstrap (threading.py:1);_bootstrap_inner (threading.py:2);run (threading.py:3)"
POOL = f"{START};_worker (concurrent/futures/thread.py:1)"
WAIT = "get (queue.py:1);wait (threading.py:4)"


def test_a_library_shrinks_to_its_first_call_and_the_total_stays(cli, saved):
    tree = cli("tree", saved(JOB), "--mine", "--format", "json").json["tree"]
    assert {node["name"]: (node["values"]["self"], node["values"]["total"]) for node in tree} == {
        "<module>": (0, 100),
        "margin": (5, 80),
        "iterrows": (60, 60),
        "get": (15, 15),
        "apply": (0, 20),
        "score": (20, 20),
    }


def test_without_own_code_mine_says_so(cli, saved):
    result = cli("top", saved(f"f ({LIB}/a.py:1);g ({LIB}/a.py:2) 1\n"), "--mine")
    assert result.status == 1 and "your own" in result.err


def test_the_users_function_is_named_above_a_library_hotspot():
    view = view_of(JOB)
    (found,) = library_calls(view, view.metrics[0])
    assert (found.subject.name, found.cost, found.causes[0].frame.name) == ("margin", 80, "iterrows")
    assert own_caller(view, view.metrics[0], Frame("new", f"{LIB}/series.py")).frame.name == "margin"


@pytest.mark.parametrize(
    ("stacks", "asleep"),
    [
        (f"main (a.py:1) 100\n{START};logger (a.py:5);{WAIT} 98\n{START};logger (a.py:6) 2\n", 98),
        (f"main (a.py:1);join (threading.py:9) 100\n{START};work (a.py:5) 100\n", 100),
        (
            f"main (a.py:1) 99\n{POOL} 30\n{POOL};f (a.py:9) 70\n",
            30,
        ),
        (f"main (a.py:1) 100\n{START};work (a.py:5);{WAIT} 50\n{START};work (a.py:6) 50\n", 0),
        (f"main (a.py:1);{WAIT} 100\n{START};work (a.py:5);{WAIT} 100\n", 0),
        ("main (a.py:1);select (selectors.py:1) 95\nmain (a.py:2) 5\n", 0),
    ],
    ids=["a logger", "main joins", "idle pool worker", "contention", "all asleep", "one thread"],
)
def test_only_sleep_beside_real_work_is_set_aside(stacks, asleep):
    profile = one(stacks)
    assert profile.rows.values["self"].sum() - without_sleepers(profile).rows.values["self"].sum() == asleep


def test_a_step_is_no_library_call(cli, saved):
    step = ("ProfilerStep#1", 1, ("torch/_tensor.py(9): backward", 80), ("aten::add", 10))
    job = saved(trace(calls(0, ("train.py(1): main", 1, step))[0]))
    assert "main  82 us (89.1%) → backward _tensor.py:9 80 us" in cli("summary", job, "--format", "csv").out
    listed = cli("tree", job, "--mine", "--format", "json").json["tree"]
    assert [node["name"] for node in listed] == ["main", "backward", "aten::add"]


@pytest.mark.parametrize("call", ["save", "__getitem__"])
def test_a_library_call_whose_name_says_too_little_has_its_file(cli, saved, call):
    out = cli("summary", saved(f"save (job.py:1);{call} ({LIB}/io.py:7) 9\n"), "--format", "csv").out
    assert f"→ {call} io.py" in out


def test_importlibs_own_cost_is_told_once_as_imports(cli, saved):
    load = "<module> (job.py:1);_find_and_load (<frozen importlib._bootstrap>:1)"
    stacks = f"{load};get_code (<frozen importlib._bootstrap_external>:2) 30\n{load};<module> ({LIB}/a.py:1) 20\n"
    out = cli("summary", saved(stacks + "<module> (job.py:2);work (job.py:5) 50\n")).out
    assert "50 samples 50%  imports" in out and "get_code" not in out


def test_a_caller_of_the_same_name_has_its_file(cli, saved):
    out = cli("summary", saved(f"save (job.py:1);save ({LIB}/io.py:7) 5\nother (job.py:2) 5\n")).out
    assert "under save job.py" in out


def test_the_engine_in_sglangs_container_is_a_library():
    assert not is_own_code(Frame("replay", "/sgl-workspace/sglang/python/sglang/srt/runner.py"))
