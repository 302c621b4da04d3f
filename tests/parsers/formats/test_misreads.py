"""Reports that are easy to read wrongly, and files that are easy to take for something else."""

import json
import marshal
import random

import damage
import pytest
from profwalk.model.profile import values_at
from profwalk.parsers import ProfileError
from support import numbers, one, paths, read, rows

MIB = 1 << 20


def _flame_graph(stacks):
    """Stacks of ten samples each, which share no box."""

    def box(name, left, width, level):
        title = f"<title>{name} ({width} samples, {100 * width // (10 * len(stacks))}%)</title>"
        return f'<g>{title}<rect x="{left}" y="{500 - 16 * level}" width="{width}"/></g>'

    boxes = [box(name, 10 * n, 10, level) for n, stack in enumerate(stacks) for level, name in enumerate(stack, 1)]
    return f'<svg xmlns="http://www.w3.org/2000/svg">{box("all", 0, 10 * len(stacks), 0)}{"".join(boxes)}</svg>'


@pytest.mark.parametrize("start", ["app,_start,main", "clone,start_thread", "&lt;module&gt; (a.py:1),f (a.py:5)"])
def test_a_reversed_flame_graph_is_turned_over(start):
    stacks = [[*start.split(","), *rest] for rest in (["load", "parse"], ["save"])]
    upright, turned = one(_flame_graph(stacks)), one(_flame_graph([stack[::-1] for stack in stacks]))
    assert paths(turned.tree) == paths(upright.tree) and rows(turned)["parse"]["self"] == 10
    assert "--reverse" in turned.warnings[0] and not upright.warnings


def test_a_program_that_spends_its_time_in_clone_is_not_reversed():
    assert not one(_flame_graph([[name, "_start", "main", "fork", "clone"] for name in "ab"])).warnings


def test_each_action_of_lightning_is_named():
    table = (
        "         1 function calls in 0.500 seconds\n\n"
        "   ncalls  tottime  percall  cumtime  percall filename:lineno(function)\n"
        "        1    0.500    0.500    0.500    0.500 a.py:1(f)\n\n"
    )
    titles = ["[LightningModule]Net.setup", "run_training_batch rank: 2"]
    first, second, plain = read("".join(f"Profile stats for: {title}\n{table}" for title in titles) + table)
    assert first.meta["label"] == titles[0] and "label" not in plain.meta
    assert (second.meta["label"], second.meta["rank"]) == ("run_training_batch", 2)


def test_old_memory_profiler_gives_a_loop_all_its_growth():
    profile = one(
        "Line #    Mem usage    Increment   Line Contents\n"
        "     1     20.0 MiB     20.0 MiB   def f():\n"
        "     2    120.0 MiB      0.5 MiB       a = [g(x) for x in xs]\n"
        "     3    320.0 MiB      0.0 MiB       for x in a:\n"
        "     4    130.0 MiB      0.0 MiB           if rare(x): h()\n"
        "     5    320.0 MiB      2.0 MiB           b.append(g(x))\n"
        "     6    350.0 MiB     30.0 MiB       c = h()\n"
    )
    grown = {frame.line: values["self_memory"] / MIB for frame, values in profile.rows if frame.line > 1}
    assert grown == {2: 100, 3: 0, 4: 0, 5: 200, 6: 30}


def test_columns_after_an_nsys_name_are_no_part_of_it():
    profile = one(
        "Time (%),Total Time (ns),Instances,Avg (ns),Name,Owner,\n"
        '75.0,300,1,300.0,"k<""a"", 2>(int, int)","Ann, Bo",\n25.0,100,1,100.0,plain,Cy,\n'
    )
    assert list(rows(profile)) == ['k<"a", 2>(int, int)', "plain"]


def test_mpi_calls_are_host_time_beside_the_system_calls():
    profile = one(
        "Time (%)  Total Time (ns)  Num Calls  Avg (ns)  Name\n100.0  500  1  500.0  poll\n\n"
        "Time (%)  Total Time (ns)  Instances  Avg (ns)  Source  Name\n"
        "100.0  2000  2  1000.0  start-wait  MPI_Wait\n"
    )
    assert {name: values["self"] for name, values in rows(profile).items()} == pytest.approx(
        {"poll": 5e-7, "MPI_Wait": 2e-6}
    )


def test_perf_rows_of_one_symbol_add_up():
    profile = one(
        "# Children  Self  Command  Shared Object  Symbol\n"
        "  30.00%  20.00%  one  libc.so  [.] copy\n  10.00%  5.00%  two  libc.so  [.] copy\n"
        "   1.00%   1.00%  two  app      [.] copy\n"
    )
    assert [(frame.file, values) for frame, values in profile.rows] == [
        ("libc.so", {"self": 25, "total": 40}),
        ("app", {"self": 1, "total": 1}),
    ]


def test_perfs_screen_with_an_opened_row():
    profile = one(
        "  Overhead  Shared Object  Symbol\n-   60.00%  app  [.] hot   ◆\n   - hot   ▒\n      + 70.00% loop   ▒\n"
        "        30.00% once  ▒\n+   40.00%  app  [.] cold  ▒\n"
    )
    assert rows(profile) == {"hot": {"self": 60}, "cold": {"self": 40}} and not profile.warnings


def test_each_refresh_of_perf_top_is_a_run():
    screen = "   PerfTop:  100 irqs/sec\n-----\n\n  {}.00%  [kernel]  [k] idle\n"
    assert [rows(each)["idle"]["self"] for each in read(screen.format(40) + screen.format(50))] == [40, 50]


PPROF_HEADER = "      flat  flat%   sum%        cum   cum%"
PPROF_RULE = "-" * 58 + "+" + "-" * 13
PEEK = f"""Showing nodes accounting for 10s, 100% of 10s total
{PPROF_RULE}
{PPROF_HEADER}   calls calls% + context
{PPROF_RULE}
                                 4s   100% |   main.run
        1s 10.00% 10.00%         4s 40.00%                | main.step
                                 3s 75.00% |   main.mix (inline)
{PPROF_RULE}
                                 3s   100% |   main.step
        3s 30.00% 40.00%         3s 30.00%                | main.mix
{PPROF_RULE}
"""


def _edges(profile):
    names, edges = [frame.name for frame in profile.rows.frames], profile.edges
    ends = zip(edges.caller, edges.callee, strict=True)
    return [(names[a], names[b], values_at(edges.values, n)["total"]) for n, (a, b) in enumerate(ends)]


def test_pprof_peek_gives_each_call_once():
    profile = one(PEEK)
    assert _edges(profile) == [("main.run", "main.step", 4), ("main.step", "main.mix", 3)]
    assert rows(profile)["main.run"] == {} and not profile.warnings


def test_the_whole_of_a_pprof_excerpt_comes_from_its_shares():
    assert one(f"{PPROF_HEADER}\n  2s 4.00% 4.00%  25s 50.00%  main.f\n").meta["self_total"] == 50


def test_the_lists_of_one_pprof_session_are_one_profile():
    top = f"Showing nodes accounting for 6s, 60% of 10s total\n{PPROF_HEADER}\n  6s 60% 60%  10s 100%  main.run\n"
    profile = one(f"Type: cpu\n(pprof) top\n{top}(pprof) peek step\n{PEEK}")
    assert {name: values["self"] for name, values in rows(profile).items()} == {
        "main.run": 6,
        "main.step": 1,
        "main.mix": 3,
    }
    assert len(profile.edges) == 2
    assert len(read(f"Type: cpu\n{top}" * 2)) == len(read(top + top.replace("6s", "5s"))) == 2


def test_the_note_of_a_dump_names_its_process():
    dump = 'Process {0}: python a.py\n\nThread {0} ({1}): "MainThread"\n    f (a.py:1)\n\n'
    notes = [each.meta["note"] for each in read(dump.format(7, "active") + dump.format(8, "idle"))]
    assert notes == ["one moment; running in pid 7: MainThread", "one moment; running in pid 8: no thread"]


SAMPLED_TEXT = (
    "nsamples   sample%   tottime (s)    cumul%   cumtime (s)  filename:lineno(function)\n"
    "  100/900   100.0   1.000   900.0   9.000  a.py:3(down)\n"
    "    0/100   0.0   0.000   100.0   1.000  a.py:9(main)\n"
)
SAMPLED_DUMP = {("a.py", 3, "down"): (100, 900, 1.0, 9.0, {}), ("a.py", 9, "main"): (0, 100, 0.0, 1.0, {})}


@pytest.mark.parametrize("data", [SAMPLED_TEXT, marshal.dumps(SAMPLED_DUMP | {("__sampled__",): True})])
def test_a_sampled_total_above_the_whole_run_is_blank(data):
    profile = one(data)
    assert "total" not in rows(profile)["down"] and rows(profile)["main"]["total"] == 1
    assert profile.meta["self_total"] == 1 and "recursive" in profile.warnings[0]


@pytest.mark.parametrize("has_starts", [True, False])
def test_scalenes_functions_are_found_in_the_source(has_starts):
    source = ["def load():", "    a()", "class Job:", "    def run(self):", "        b(1 \\u003c 2)", "c()"]
    lines = [
        {"lineno": number, "line": text, "n_cpu_percent_python": 10 * ("(" in text and "def" not in text)}
        | ({"start_function_line": start} if has_starts else {})
        for number, (text, start) in enumerate(zip(source, [1, 1, 0, 4, 4, 0], strict=True), 1)
    ]
    functions = [{"lineno": 1, "line": "load"}, {"lineno": 40, "line": "Job.run"}]
    profile = one(json.dumps({"elapsed_time_sec": 1, "files": {"a.py": {"lines": lines, "functions": functions}}}))
    assert [frame[::4] for frame in profile.rows.frames] == [
        ("load", "a()"),
        ("Job.run", "b(1 < 2)"),
        ("<module>", "c()"),
    ]


def _statistic(line, figures, kind="Statistic"):
    frames = f"<Frame filename='main.py' lineno=1>, <Frame filename='lib/a.py' lineno={line}>"
    return f"<{kind} traceback=<Traceback ({frames}) total_nframe=2> {figures}>"


@pytest.mark.parametrize("gap", [" ", "\n "])
def test_the_repr_of_tracemallocs_lists(gap):
    items = [_statistic(5, "size=900 count=3"), _statistic(7, "size=80 count=2"), _statistic(5, "size=1 count=1")]
    change = _statistic(5, "size=10 (-891) count=1 (-3)", "StatisticDiff")
    first, second = read(f"[{f',{gap}'.join(items)}]\n[{change}]\n")
    assert [(frame.file, frame.line, *values.values()) for frame, values in first.rows] == [
        ("lib/a.py", 5, 901, 4),
        ("lib/a.py", 7, 80, 2),
    ]
    assert rows(second) == {"a.py": {"self_memory": 10, "self_count": 1, "self_grown_memory": -891}}


NUMBERED = (
    "#1: lib/a.py:5: 3.0 KiB\n    x = f()\n#2: b.py:9: 1.0 KiB\n4 other: 4.0 KiB\nTotal allocated size: 8.0 KiB\n"
)


def test_the_recipe_of_tracemallocs_manual():
    for profile in read(NUMBERED * 2):
        assert rows(profile) == {"a.py": {"self_memory": 3072}, "b.py": {"self_memory": 1024}}
        assert profile.meta["self_memory_total"] == 8192


@pytest.mark.parametrize("text", [PEEK, NUMBERED], ids=["peek", "numbered"])
@pytest.mark.parametrize("kind", [*damage.SPACING, *damage.PREFIXES])
def test_they_read_the_same_out_of_a_log(text, kind):
    assert numbers(read((damage.SPACING | damage.PREFIXES)[kind](text, random.Random(0)))) == numbers(read(text))


YAPPI_PRINTED = "ncalls  tottime  percall  cumtime  percall\n 1/10 2.000 2.000 2.000 0.200 a.py:1(f)\n"


@pytest.mark.parametrize("data", [marshal.dumps({("a.py", 1, "f"): (10, 1, 2.0, 2.0, {})}), YAPPI_PRINTED])
def test_yappis_counts_are_put_in_order(data):
    counts = {"calls": 10, "primitive_calls": 1}
    assert rows(one(data))["f"] == counts | {"self": 2, "total": 2, "self_avg": 0.2, "total_avg": 2}


def test_the_duration_of_profwalks_own_stacks():
    assert one("# profwalk collapsed stacks\n# duration: 2.5\na;b 1\n").meta["duration"] == 2.5
    assert "duration" not in one("# profwalk collapsed stacks\n# duration: nan\na;b 1\n").meta
    assert "duration" not in one("# duration: 2500000\na;b 1\n").meta  # Austin's is in microseconds.


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        ("CMDLINE python a.py\nMEM 1.500000 1700000000.1000\n", "mprof"),
        ("<html><body><pre>a.py: % of time = 100.00% (2.000s) out of 2.000s.</pre>", "Scalene"),
        (b"\n\x1b\x08\x01\x12\x09/host:CPU\x1a\x0c\x08\x01\x12\x06python\x18\x01", r"XPlane.*\.trace\.json\.gz"),
        ('{"rocprofiler-sdk-tool": [{"strings": {"traceEvents": 1}}]}', "rocprofv3"),
        ("  app  181  29.005851: \n" * 5, "no stacks"),
        ("  app  181 K  29.005851: cpu-clock:ppp: \n" * 5, "no stacks"),
        ("  app  29.005851:   250000 \n" * 2, "no stacks"),
        ("# captured on: today\n  app  181  250000 cycles:u: \n", "no stacks"),
        ("loss at 29.005851: high\n" * 5, "ordinary text"),
    ],
)
def test_what_is_not_read_is_named(data, advice):
    with pytest.raises(ProfileError, match=advice):
        read(data)
