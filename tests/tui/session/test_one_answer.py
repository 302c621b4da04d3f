"""The commands start from what the browser shows, and both lead with the same finding."""

import pytest
from driving import Driver
from gpu_jobs import Job, span
from support import APP_STACKS, CUDA_TABLE, FIXTURES, PROFILES, trace

ELEMENTWISE = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::{}<float>, std::array<char*, 3ul>>(int)"
)
LOGGER = "thread (2);_bootstrap_inner (threading.py:1);run (log.py:1);wait (threading.py:9) 100\n"
BESIDE_A_LOGGER = "thread (1);main (app.py:1);work (app.py:5) 100\n" + LOGGER


def loader_bound():
    job = Job()
    for _ in job.steps():
        with job.call("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"):
            job.work(5000)
        job.kernel(300, ELEMENTWISE.format("MulFunctor"), "aten::mul")
        job.kernel(900, ELEMENTWISE.format("AddFunctor"), "aten::add")
        job.work(1300)
    return job


def answer(cli, *words):
    return cli(*words, "--format", "json").json


def chosen(document):
    return document["metric"], document["group"], document["combine"]


@pytest.mark.parametrize("command", ["top", "tree", "summary", "runs"])
def test_a_command_says_what_it_started_from(cli, saved, command):
    table, loading = saved(CUDA_TABLE), saved(trace(loader_bound().events))
    assert chosen(answer(cli, command, table)) == ("device", "operator", "median")
    assert chosen(answer(cli, command, loading)) == ("idle", "operator", "median")
    assert "device time by operator" in cli(command, table).out.splitlines()[0]


def test_the_upgrade_step_gives_the_rows_of_every_kind_by_host_time(cli, saved):
    rows = answer(cli, "top", saved(CUDA_TABLE), "--metric", "host", "--group", "function")["rows"]
    assert [row["name"] for row in rows[:2]] == ["aten::addmm", "cudaLaunchKernel"] and len(rows) == 6


def test_runs_that_did_different_things_are_added_up(cli, saved):
    files = [saved(f"main;test_{name} {cost}\n") for name, cost in (("a", 90), ("b", 3), ("c", 3))]
    assert (answer(cli, "top", *files)["combine"], answer(cli, "top", *files)["total"]) == ("sum", 96)
    assert answer(cli, "top", *files, "--combine", "median")["total"] == 3


@pytest.mark.parametrize("name", PROFILES)
def test_the_browsers_headline_is_the_first_finding_of_the_summary(cli, name):
    found = answer(cli, "summary", FIXTURES / name)["findings"]
    browser = Driver(FIXTURES / name)._browser
    browser.show("table")
    headlines = [each.text for each in browser.headlines() if each.finding]
    assert headlines == [each["text"] for each in found[: len(headlines)]] and bool(headlines) == bool(found)
    assert all(each["name"] for each in found)


def test_the_second_headline_is_no_part_of_the_first(browse):
    sites = "".join(
        f"main;site{n};parse;{leaf} {cost}\n" for n in range(4) for leaf, cost in (("lex", 9), ("a", 4), ("b", 4))
    )
    first, second = browse(f"{sites}main;save 17\nmain 15\n").lines[2:4]
    assert "parse, over 4 call sites" in first and "save" in second


def test_sleeping_threads_are_set_aside_until_they_are_asked_for(cli, saved):
    path = saved(BESIDE_A_LOGGER)
    assert (answer(cli, "top", path)["total"], answer(cli, "top", path, "--sleepers")["total"]) == (100, 200)
    assert "sleeping threads set aside" in cli("top", path).out.splitlines()[0]
    assert answer(cli, "diff", path, path)["total"] == {"before": 100, "after": 100}
    assert "wait" in cli("export", path, "--format", "collapsed").out


def test_a_traces_sleeping_thread_is_no_part_of_the_total_but_its_main_thread_is(cli, saved):
    job = Job()
    for _ in job.steps(2):
        with job.function("wait", "threading.py"):
            job.work(10_000)
        job.kernel(50)
    length = job.now - 1000
    monitor = [
        span(name, "python_function", 1000, length, thread=9)
        for name in ("tqdm/_monitor.py(60): run", "threading.py(600): wait")
    ]
    path = saved(trace(job.events + monitor))
    awake, everyone = (answer(cli, "top", path, "--metric", "host", *more) for more in ([], ["--sleepers"]))
    assert (awake["total"], everyone["total"]) == (pytest.approx(length / 1e6), pytest.approx(2 * length / 1e6))
    rows = {row["name"]: row["values"] for row in awake["rows"]}
    assert rows["wait"]["self"] > 0.02 and "run" not in rows
    assert rows["aten::mm"]["self_device"] == 100e-6 and "total_avg" in rows["aten::mm"]
    assert answer(cli, "summary", path)["verdict"] == answer(cli, "summary", path, "--sleepers")["verdict"]


def test_the_default_rows_add_up_with_the_device_time_that_no_operator_launched(cli, saved):
    job = Job()
    job.kernel(700)
    job.events.append(span("replayed", "kernel", job.free + 1, 300, 0, 7))
    rows = answer(cli, "top", saved(trace(job.events)), "--metric", "device")["rows"]
    costs = {row["name"]: row["values"]["self_device"] for row in rows if row["values"].get("self_device")}
    assert costs == {"aten::mm": 700e-6, "[no operator]": 300e-6}


def test_search_ranks_and_shows_by_a_metric_in_which_the_matches_cost_something(cli, saved, browse):
    path = saved(trace(loader_bound().events))
    found = answer(cli, "search", "elementwise", path)
    assert found["metric"] == "device" and [row["values"]["self_device"] for row in found["rows"]] == [
        0.0036,
        0.0012,
    ]
    listed, arrived = browse(path, "/ e l e m e n t w i s e", "enter")
    assert "by device time" in listed and listed.line_with("AddFunctor").split() == [
        "3.60",
        "ms",
        "3.60",
        "ms",
        "vectorized_elementwise_kernel<AddFunctor>",
    ]
    assert "device time" in arrived.lines[0] and "AddFunctor" in arrived.cursor


def test_a_file_with_a_commands_name_is_opened_by_its_path(cli, saved, monkeypatch):
    monkeypatch.chdir(saved(APP_STACKS, "steps").parent)
    assert "matmul" in cli("./steps").out and "no order in time" in cli("steps", "steps").err
