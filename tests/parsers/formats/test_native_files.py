import cProfile
import json
import marshal
import profile as pure_profile
import pstats
import runpy

import pyinstrument
import pytest
from profwalk.parsers import Frame, ProfileError
from pyinstrument.renderers import ConsoleRenderer, JSONRenderer, SpeedscopeRenderer
from pytest import approx
from support import FIXTURES, PROFILES, exported, fixture, one, paths, read, recorded, rows

WORKLOAD = runpy.run_path(str(FIXTURES / "workload.py"))


@pytest.mark.parametrize("profiler", [cProfile.Profile, pure_profile.Profile])
def test_a_fresh_dump_has_pstats_own_numbers(profiler, tmp_path):
    recording = profiler()
    recording.runcall(WORKLOAD["split"], 3)
    recording.dump_stats(tmp_path / "dump")
    stats, profile = pstats.Stats(str(tmp_path / "dump")).stats, one(tmp_path / "dump")
    ours = {(frame.file, frame.line, frame.name): values for frame, values in profile.rows}
    for key, (primitive, calls, own, total, _) in stats.items():
        if key[0].endswith("workload.py"):
            assert [ours[key][k] for k in ("primitive_calls", "calls", "self", "total")] == [
                primitive,
                calls,
                own,
                total,
            ]
    assert len(ours) == len(stats) and len(profile.edges) == sum(len(entry[4]) for entry in stats.values())


@pytest.fixture(scope="module")
def session():
    with pyinstrument.Profiler(interval=0.001) as profiler:
        WORKLOAD["main"]()
    return profiler.last_session


def time_in(session, function):
    waiting, time = [session.root_frame()], 0
    while waiting:
        frame = waiting.pop()
        time += frame.time * (frame.function == function)
        waiting += frame.children * (frame.function != function)
    return time


@pytest.mark.parametrize("renderer", [None, JSONRenderer, SpeedscopeRenderer, ConsoleRenderer])
def test_fresh_pyinstrument_output_has_its_own_numbers(session, renderer):
    found = rows(one(renderer(show_all=True).render(session) if renderer else json.dumps(session.to_json())))
    for function in ("main", "split", "checksum", "compress"):
        assert found[function]["total"] == approx(
            time_in(session, function), abs=0.0015 if renderer is ConsoleRenderer else 1e-5
        )


def test_pyinstrument_json_deeper_than_a_decoder_can_recurse():
    text = '{"root_frame": ' + '{"function": "f", "time": 1.0, "children": [' * 5000 + "]}" * 5000 + "}"
    assert one(text).tree.depth.max() == 4999
    assert "cut off" in one(text[:3000]).warnings[0]


@pytest.mark.parametrize("version", [0, 2, 4])
def test_every_marshal_version(version):
    stats = marshal.loads((FIXTURES / "cprofile-recursion.prof").read_bytes())
    assert rows(one(marshal.dumps(stats, version))) == rows(recorded("cprofile-recursion.prof"))


def test_python_2_dump():
    assert rows(recorded("cprofile-python2.prof"))["split"]["calls"] == 7


def test_pprof_has_the_numbers_of_go_tool_pprof():
    cpu, heap = recorded("go-cpu.pb.gz"), recorded("go-heap.pb.gz")
    assert paths(cpu.tree)["runtime.main;main.main;main.spin;main.square"] == 0.05
    assert paths(cpu.tree, "total_samples")["runtime.main"] == 25
    assert rows(heap)["main.keep"]["self_memory"] == 8388608 and rows(heap)["main.keep"]["self_inuse_objects"] == 8


def test_perf_script():
    profile = recorded("perf-script.txt")
    assert (
        rows(profile)["mix"]["self"]
        == approx(12 / 400)
        == rows(recorded("perf-script-no-stacks.txt"))["mix"]["self"]
    )
    assert any(path.endswith("main;run;split;split") for path in paths(profile.tree))


def test_perf_threads_events_and_odd_symbols():
    stack = "\t1a f(int) const+0x4 (/lib/a (deleted))\n\t2b [unknown] ([unknown])\n\n"
    sample = "my app {} [001] 1.000000: {} {}:\n" + stack
    profile = one(
        sample.format(7, 100, "cycles:u") + sample.format(8, 50, "cycles:u") + sample.format(8, 3, "cache-misses")
    )
    assert paths(profile.tree)["my app 7;[unknown];f(int) const"] == 100
    assert rows(profile)["f(int) const"]["self_cache_misses"] == 3 and profile.meta["units"]["self"] == "cycles"


def test_cpuprofile_leaves_out_idle_time():
    document, profile = json.loads(fixture("node-idle.cpuprofile")), recorded("node-idle.cpuprofile")
    work = profile.tree.values["total"][profile.tree.parent < 0].sum()
    assert work + profile.meta["idle"] == approx(sum(document["timeDeltas"]) / 1e6) and profile.meta["idle"] > 0.01
    assert Frame("shade", "/srv/app/render.js", 1) in profile.rows.frames


def test_py_spy():
    total = sum(int(line.split()[-1]) for line in fixture("py-spy-lines.txt").splitlines())
    assert recorded("py-spy-lines.txt").rows.values["self"].sum() == total
    weights = json.loads(fixture("py-spy-sampled.speedscope.json"))["profiles"][0]["weights"]
    assert recorded("py-spy-sampled.speedscope.json").rows.values["self"].sum() == approx(sum(weights))


def test_austin_and_pythons_own_sampler():
    austin = one("# austin: 3.6.0\n# mode: wall\n\nP1;T0:7f;/a.py:main:3;/a.py:f:9 1500\n# duration: 2\n")
    assert list(austin.rows)[-1] == (Frame("f", "/a.py", 9), {"self": 0.0015, "total": 0.0015})
    assert paths(one("tid:1;a.py:main:3 2\ntid:2;a.py:work:7 5\n").tree)["tid:2;work"] == 5


def test_collapsed_line_that_is_cut_warns():
    profile = one("a;b 3\na;c 4\na;d 1\na;e")
    assert rows(profile)["a"]["total"] == 8 and profile.warnings[0].startswith("Line 4")


@pytest.mark.parametrize("name", PROFILES)
def test_the_export_reads_back(name, cli):
    written = cli("export", FIXTURES / name).out
    assert exported(read(written)) == json.loads(written)["profiles"]


def test_version_1_export_opens_whole():
    assert exported(read(FIXTURES / "export-v1.json")) == json.loads(fixture("export-v1.json"))["profiles"]


def test_a_newer_export_is_refused():
    with pytest.raises(ProfileError, match="newer profwalk"):
        read(fixture("export-v1.json").replace('"version": 1', '"version": 99'))


@pytest.mark.parametrize("format", ["collapsed", "speedscope"])
@pytest.mark.parametrize(
    "name", ["uftrace-graph.txt", "py-spy-lines.txt", "viztracer-children-first.json", "go-cpu.pb.gz"]
)
def test_stack_exports_read_back_to_the_same_tree(name, format, cli):
    before, after = recorded(name), one(cli("export", FIXTURES / name, "--format", format).out)
    assert paths(after.tree) == approx(paths(before.tree), abs=2e-6)
    assert {frame[:3] for frame in after.rows.frames} == {frame[:3] for frame in before.rows.frames}
