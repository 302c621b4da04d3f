"""The verdict on a Python program: on recordings of benchmarks/programs, and on small made-up ones."""

import gzip
import json

import pytest
from profwalk.analysis.frames.ownership import claim
from support import FIXTURES

RECORDINGS = FIXTURES / "recordings"
LIBRARY = "/venv/lib/python3.11/site-packages"


@pytest.fixture
def ask(cli):
    def answer(*words):
        result = cli(*words, "--format", "json")
        assert result.status == 0, result.err
        return json.loads(result.out)

    yield answer
    claim([])


def recorded(name):
    return RECORDINGS / f"{name}.speedscope.json.gz"


def made_up(*threads, was_running=False):
    """A thread is a list of samples: seconds, the state's letter, and frames as `name file line`."""
    frames, entries = {}, []
    for number, samples in enumerate(threads):
        stacks = [[frames.setdefault(frame, len(frames)) for frame in stack] for _, _, *stack in samples]
        states = "".join(sample[1] for sample in samples)
        thread = {
            "pid": 1,
            "command": "job",
            "id": str(number + 1),
            "name": "",
            "main": not number,
            "states": states,
        }
        weights = [sample[0] * 1e6 for sample in samples]
        entries.append({"profwalkThread": thread, "startValue": 0, "weights": weights, "samples": stacks})
    places = [(frame.partition(" ")[0], *frame.partition(" ")[2].rpartition(" ")[::2]) for frame in frames]
    facts = {"version": 1, "duration": sum(sample[0] for sample in threads[0]), "wasRunning": was_running}
    shared = {"frames": [{"name": name, "file": file, "line": int(line)} for name, file, line in places]}
    return json.dumps({"profwalkRecording": facts, "shared": shared, "profiles": entries})


@pytest.mark.parametrize(
    ("name", "bound", "function", "seconds", "said", "advice"),
    [
        ("django-many-queries", "cpu", "author_names", 4.0, "under endpoint book_list", "select_related"),
        ("healthy-pool", "cpu", "simulate", 2.8, "healthy_pool.py:9", "in parallel already"),
        ("spawned-slow-stage", "cpu", "resize", 3.4, "called by write_images", "this one job"),
        ("requests-in-turn", "waiting", "fetch_price", 3.0, "on a socket, in requests.", "side by side"),
        ("subprocess-in-turn", "waiting", "convert", 2.4, "on a subprocess", "commands together"),
        ("queue-holds-a-lock", "waiting", "send_mail", 2.4, "asleep", "outside the lock"),
        ("healthy-awaits", "waiting", "download", 2.0, "side by side", "overlap already"),
        ("healthy-slow-answers", "waiting", "ask", 4.1, "on a pipe", "pipe"),
        ("threads-that-compute", "gil", "count_primes", 2.1, "take turns", "ProcessPoolExecutor"),
        ("tasks-that-never-await", "event-loop", "look_up", 2.0, "at a time", "to_thread"),
        ("child-fills-its-pipe", "stuck", "export_log", 3.7, "Popen.wait", "communicate"),
    ],
)
def test_a_real_programs_cause_and_cure(ask, name, bound, function, seconds, said, advice):
    summary = ask("summary", recorded(name))
    verdict, first = summary["verdict"], summary["findings"][0]
    assert (verdict["bound"], verdict["name"], first["name"]) == (bound, function, function)
    assert verdict["value"] == pytest.approx(seconds, rel=0.1)
    assert said in first["text"] and advice in verdict["advice"] and len(verdict["advice"]) <= 78


MAIN, LOADER = "<module> /app/job.py 9", "_find_and_load <frozen importlib._bootstrap> 1"
JOINS = (MAIN, "Thread.join /usr/lib/python3.11/threading.py 5")
IN_POOL = "_worker /usr/lib/python3.11/concurrent/futures/thread.py 5"
SERVES = (MAIN, "BaseServer.serve_forever /usr/lib/python3.11/socketserver.py 5")


def test_the_long_job_decides_though_the_short_ones_add_up_to_more(ask, saved):
    short = [(3, "c", IN_POOL, "short /app/job.py 2"), (1, "l", IN_POOL)]
    file = saved(made_up([(4, "l", *JOINS)], [(4, "c", IN_POOL, "long /app/job.py 4")], short, short, short))
    verdict = ask("summary", file)["verdict"]
    assert (verdict["name"], verdict["value"]) == ("long", pytest.approx(4))


def test_the_gil_is_charged_to_its_holder(ask, saved):
    polls = [(0.1, "s", MAIN, "poll /app/job.py 2"), (0.9, "g", MAIN, "poll /app/job.py 2")] * 2
    verdict = ask("summary", saved(made_up(polls, [(2, "c", "index /app/job.py 5")])))["verdict"]
    assert (verdict["bound"], verdict["name"], verdict["value"]) == ("gil", "index", pytest.approx(1.8))
    assert "while poll job.py:2 waits" in verdict["text"]


def test_an_import_is_the_users_line_with_all_that_it_brings_in(ask, saved, browse):
    script = saved("import web\nimport small\nsum(range(9))\n", "job.py")
    web = (f"<module> {script} 1", LOADER, f"<module> {LIBRARY}/web/__init__.py 1")
    samples = [(0.1, "c", *web), (0.3, "d", *web, LOADER, f"<module> {LIBRARY}/heavy/__init__.py 1")]
    samples += [(0.2, "c", f"<module> {script} 2", LOADER), (0.5, "c", f"<module> {script} 3")]
    verdict = ask("summary", saved(made_up(samples)))["verdict"]
    assert (verdict["bound"], verdict["name"], verdict["value"]) == ("imports", "import web", pytest.approx(0.4))
    first, source = browse(made_up(samples), "", "v")
    assert "Imports: 400 ms" in first and "Move this import" in first and "line 1 of 3" in source


def test_a_test_runs_time_is_by_test_and_fixture(ask, saved):
    launcher = "<module> /venv/bin/pytest 8"
    fixture = (f"call_fixture_func {LIBRARY}/_pytest/fixtures.py 1", "table /app/test_a.py 3")
    test = (f"pytest_pyfunc_call {LIBRARY}/_pytest/python.py 1", "test_retry /app/test_a.py 8")
    samples = [(3, "c", launcher), (2, "c", launcher, *fixture, "<listcomp> /app/test_a.py 3")]
    summary = ask("summary", saved(made_up([*samples, (0.5, "s", launcher, *test)])))
    assert summary["verdict"]["name"] == "table" and "scope" in summary["verdict"]["advice"]
    found = {(each["kind"], each["name"], each["value"]) for each in summary["findings"]}
    assert {("fixture", "table", 2), ("test", "test_retry", 0.5)} <= found


def test_a_deadlock_beside_a_heartbeat_is_stuck_only_if_it_never_ended(ask, saved):
    threads = [[(5, "l", *JOINS)], *([(5, "l", f"{name} /app/job.py 3")] for name in ("pay", "audit"))]
    threads.append([(0.99, "s", "beat /app/job.py 7"), (0.01, "c", "beat /app/job.py 8")] * 5)
    verdict = ask("summary", saved(made_up(*threads, was_running=True)))["verdict"]
    assert verdict["bound"] == "stuck" and "pay" in verdict["text"] and "audit" in verdict["text"]
    assert "beat" not in verdict["text"] and "same order" in verdict["advice"]
    assert ask("summary", saved(made_up(*threads)))["verdict"]["bound"] == "waiting"


def test_a_join_is_not_stuck_while_a_worker_computes(ask, saved):
    file = saved(made_up([(5, "l", *JOINS)], [(5, "c", "work /app/job.py 3")], was_running=True))
    assert ask("summary", file)["verdict"]["bound"] == "cpu"


def test_a_server_without_requests_is_idle_and_not_stuck(ask, saved):
    summary = ask("summary", saved(made_up([(5, "n", *SERVES)], was_running=True)))
    assert summary["verdict"]["value"] == 0 and summary["findings"][0]["text"].startswith("Idle")


def test_without_states_there_is_no_verdict_and_it_says_so(ask, saved):
    summary = ask("summary", saved(made_up([(2, "?", MAIN, "work /app/job.py 3")])))
    assert "verdict" not in summary and "does not tell computing from waiting" in str(summary["recording"])


def test_an_installed_package_can_be_the_users_own(ask, saved):
    stack = "<module> /venv/bin/tool 8", f"build {LIBRARY}/my_tool/cli.py 3", f"parse {LIBRARY}/lib/text.py 2"
    file = saved(made_up([(2, "c", *stack)]))
    assert "--own" in ask("summary", file)["verdict"]["advice"]
    assert ask("summary", file, "--own", "my-tool")["verdict"]["name"] == "build"


def test_a_range_has_its_own_verdict_and_clips_its_samples(ask, saved):
    file = saved(made_up([(3, "c", MAIN, "work /app/job.py 3"), (2, "n", MAIN, "send /app/job.py 5")]))
    assert ask("summary", file, "--range", "2.5s:4s")["verdict"]["name"] == "send"
    totals = [
        ask("top", file, "--range", "2.5s:4s", "--metric", each)["total"] for each in ("host", "cpu", "wait")
    ]
    assert totals == [1.5, 0.5, 1]


def test_the_gate_judges_the_wall_time_and_not_the_threads_sum(cli, saved):
    work = [(2, "c", MAIN)]
    before, more_threads, slower = (saved(made_up(*each)) for each in ([work], [work, work], [work * 2]))
    assert [cli("diff", before, after, "--fail-above", 10).status for after in (more_threads, slower)] == [0, 3]


@pytest.mark.parametrize("name", ["healthy-pool", "django-many-queries"])
def test_an_export_reopens_with_the_same_top(ask, cli, tmp_path, name):
    cli("export", recorded(name), "-o", tmp_path / "export.json")
    original, reopened = (ask("top", file, "-n", 0) for file in (recorded(name), tmp_path / "export.json"))
    assert reopened["total"] == pytest.approx(original["total"])
    own = [{(r["name"], r["file"]): r["values"]["self"] for r in each["rows"]} for each in (original, reopened)]
    assert own[1] == pytest.approx(own[0])


def test_workers_merge_for_people_and_keep_their_names_for_programs(ask, cli):
    assert "2 processes: fork of python healthy_pool.py" in cli("tree", recorded("healthy-pool")).out
    roots = [node["name"] for node in ask("tree", recorded("healthy-pool"), "--sleepers")["tree"]]
    assert sum(name.startswith("process ") for name in roots) == 3


def test_the_file_is_plain_speedscope_too(ask):
    file = recorded("requests-in-turn")
    plain = ask("top", file, "--sleepers", "--input-format", "speedscope")["total"]
    assert plain == pytest.approx(ask("top", file, "--sleepers")["total"], rel=0.05)


@pytest.mark.parametrize("damage", [('"states":"', '"states":"c'), ('"samples":[[', '"samples":[[99999,')])
def test_a_damaged_recording_is_refused(cli, saved, damage):
    text = gzip.decompress(recorded("healthy-awaits").read_bytes()).decode()
    result = cli("top", saved(text.replace(*damage).replace(",]", "]")))
    assert result.status == 1 and "damaged" in result.err


IN_JOBLIB = (MAIN, "tune /app/job.py 6", f"Parallel._retrieve {LIBRARY}/joblib/parallel.py 1")
IN_LOKY = f"_process_worker {LIBRARY}/joblib/externals/loky/process_executor.py 1"


@pytest.mark.parametrize(
    ("work", "function"), [("simulate <dynamic-code> 4", "simulate"), (f"fit {LIBRARY}/sklearn/tree.py 1", "tune")]
)
def test_workers_compute_for_a_function_sent_to_them_or_else_for_the_line_that_waits(ask, saved, work, function):
    worker = [(3, "c", "_bootstrap /usr/lib/python3.11/multiprocessing/process.py 1", IN_LOKY, work)]
    verdict = ask("summary", saved(made_up([(3, "s", *IN_JOBLIB)], worker, worker)))["verdict"]
    assert (verdict["bound"], verdict["name"], verdict["value"]) == ("cpu", function, pytest.approx(3))
    assert "in parallel already" in verdict["advice"]


def test_a_decorator_of_the_users_is_named_only_for_its_own_time(ask, saved):
    retries = (MAIN, "wrapper /app/retry.py 8")
    sleeps = made_up([(3, "s", *retries)])
    calls = made_up([(3, "n", MAIN, "fetch /app/job.py 2", retries[1], f"get {LIBRARY}/requests/api.py 1")])
    assert [ask("summary", saved(each))["verdict"]["name"] for each in (sleeps, calls)] == ["wrapper", "fetch"]


def test_a_verdict_on_the_fixture_itself_leads_and_the_fixture_is_not_told_again(cli, saved):
    fixture = (f"call_fixture_func {LIBRARY}/_pytest/fixtures.py 1", "table /app/test_a.py 3")
    lines = cli("summary", saved(made_up([(2, "c", *fixture), (0.3, "s", MAIN)]))).out.splitlines()
    first, *others = (line for line in lines if line[:1].isdigit())
    assert first.startswith("1  Computing: 2 s (87%) in table") and not any("table" in line for line in others)
