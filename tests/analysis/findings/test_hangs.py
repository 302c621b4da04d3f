"""Which process of a hung job stands apart."""

import pytest
from profwalk.analysis.findings.hangs import odd_stacks
from support import view_of

WAITING = "<module>:9 step:6 all_reduce:2"
LOADING = "<module>:9 step:5 next_batch:3 wait:300"


def dump(stack, threads=0, file="train.py"):
    frames = [frame.split(":") for frame in reversed(stack.split())]
    main = "".join(
        f"    {name} ({file}:{line})\n" if line else f"    {name} (libc.so.6)\n" for name, line in frames
    )
    others = "".join(f'Thread {n + 2} (idle): "t{n}"\n    watch (dog.py:1)\n' for n in range(threads))
    return f'Process 1: python {file}\n\n{others}Thread 1 (idle): "MainThread"\n{main}'


def found(*dumps):
    view = view_of(*dumps)
    return [
        (each.kind, each.place.part, each.subject.name, *(cause.frame.name for cause in each.causes))
        for each in odd_stacks(view, view.metrics[0])
    ]


@pytest.mark.parametrize(
    ("stacks", "expected"),
    [
        ([WAITING, WAITING, LOADING, WAITING], [("apart", 2, "next_batch", "all_reduce")]),
        ([WAITING, LOADING], [("apart", 1, "next_batch", "all_reduce")]),
        ([WAITING, WAITING, "<module>:9 step:8 all_reduce:2"], [("apart", 2, "step", "step")]),
        ([WAITING, WAITING + " poll:", WAITING + " futex:"], [("together", None, "all_reduce")]),
        ([LOADING, "<module>:9 step:7 save:1"], []),
        ([WAITING], []),
    ],
)
def test_the_odd_rank(stacks, expected):
    assert found(*map(dump, stacks)) == expected


def test_launchers_loader_workers_and_other_threads_do_not_count():
    helpers = [dump("<module>:1 launch:2", file="torchrun"), *[dump("<module>:9 step:4 _worker_loop:1")] * 5]
    ranks = [dump(WAITING, threads=9), dump(WAITING), dump(LOADING)]
    assert found(*helpers, *ranks) == [("apart", 8, "next_batch", "all_reduce")]


def test_summary_and_runs_name_it(cli, saved):
    path = saved(dump(WAITING, threads=9) + dump(LOADING) + dump(WAITING) * 2)
    first = cli("summary", path, "--format", "json").json["findings"][0]
    assert first["kind"] == "apart" and "next_batch" in first["text"]
    assert [run["outlier"] for run in cli("runs", path, "--format", "json").json["runs"]] == [
        False,
        True,
        False,
        False,
    ]
