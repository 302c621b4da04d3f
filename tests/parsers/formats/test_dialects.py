"""Writers that share a format, and spell it in their own ways."""

import json
import marshal
import pstats
import subprocess
import sys
from collections import Counter
from random import Random

import pytest
from profwalk.model.profile import values_at
from profwalk.parsers import Frame, ProfileError
from profwalk.parsers.formats.pprof import paths as pprof_paths
from profwalk.parsers.formats.pprof import profile as pprof
from pytest import approx
from support import FIXTURES, fixture, numbers, one, paths, read, recorded, rows


def test_functions_that_look_like_threads():
    profile = one("Tax;P1;Tab 3\nTax;thread (a.py:3) 2\n")
    assert paths(profile.tree)["Tax;P1;Tab"] == 3 and not any(frame.kind for frame in profile.rows.frames)


@pytest.mark.parametrize(
    "text",
    [
        "# austin: 3.7.0\n# mode: wall\n\nP7;T0:7f;serve:main:4 1000\n",
        "P7;T7f3a;main (serve);L4 1000\n",
        "Thread 7f3a;main (serve);L4 1000\n",
    ],
)
def test_austins_versions_and_a_script_without_extension(text):
    assert list(one(text).rows) == [(Frame("main", "serve", 4), {"self": 0.001, "total": 0.001})]


def test_a_label_among_python_frames_stays_whole():
    profile = one("<module> (serve:8);step (a.py:3);copy to (cuda:0) 5\n")
    assert profile.rows.frames == [
        Frame("<module>", "serve", 8),
        Frame("step", "a.py", 3),
        Frame("copy to (cuda:0)"),
    ]


def test_two_counts_are_before_and_after():
    before, after = read("a;b 40 55\na;b;c 120 0\na;d 0 12\n")
    assert paths(before.tree) == {"a": 160, "a;b": 160, "a;b;c": 120}
    assert paths(after.tree) == {"a": 67, "a;b": 55, "a;d": 12}


@pytest.mark.parametrize("text", ["a;step 1 40\na;step 2 50\n", "a;step 1 40\na;b 50\n"])
def test_a_name_can_end_in_a_number(text):
    assert paths(one(text).tree)["a;step 1"] == 40


def test_a_command_line_can_hold_semicolons():
    command = 'process 8:"python -c import a; b="x";a.run(b) --fork"'
    profile = one(f'process 7:"python a.py";{command};f (a.py:1) 3\nprocess 7:"python a.py";{command} 2\n')
    assert [frame.name for frame in profile.rows.frames] == ['process 7:"python a.py"', command, "f"]


def test_torch_stacks_are_microseconds_with_their_spaces_back():
    stack = (
        "a.py(13):_<module>;nn.Module:_Linear_0;m.py(2):__call_impl;<built-in_method_to_of_Tensor_object_at_0x7f>"
    )
    names = "<module>;nn.Module: Linear_0;_call_impl;<built-in method to of Tensor object at 0x7f>"
    assert paths(one(f"{stack} 410\n").tree)[names] == 0.00041


def speedscope(*entries):
    return json.dumps({"shared": {"frames": [{"name": name} for name in "abcd"]}, "profiles": entries})


def sampled(name, unit, *weights):
    return {"type": "sampled", "name": name, "unit": unit, "samples": [[0, 1], [0]], "weights": weights}


def evented(script):
    """`a0` opens a at 0 s, and `A5` closes it at 5 s."""
    events = [
        {"type": "O" if word[0].islower() else "C", "frame": "abcd".index(word[0].lower()), "at": int(word[1:])}
        for word in script.split()
    ]
    return speedscope({"type": "evented", "unit": "seconds", "events": events})


def test_speedscope_measures_are_not_added_as_threads():
    measures = [("CPU time", "seconds", 2), ("Wall time", "seconds", 3), ("Memory allocation", "bytes", 64)]
    measures.append(("Memory deallocation", "bytes", 16))
    entries = [sampled(f"{name} profile for {t}", unit, cost, 0) for name, unit, cost in measures for t in "12"]
    found = rows(one(speedscope(*entries)))["b"]
    assert [found[f"self{key}"] for key in ("", "_cpu", "_memory", "_freed")] == [6, 4, 128, 32]
    memray = one(speedscope(sampled("Memory", "bytes", 64, 8), sampled("Allocations", "none", 2, 1)))
    assert rows(memray)["a"] == {"self_memory": 8, "total_memory": 72, "self_count": 1, "total_count": 3}
    assert (
        rows(one(speedscope(sampled("one", "seconds", 2, 1), sampled("two", "seconds", 2, 1))))["b"]["self"] == 4
    )


@pytest.mark.parametrize(
    ("script", "expected", "warning"),
    [
        ("a0 b1 c6 B6 C7 A9", {"a": 9, "a;b": 5, "a;c": 1}, None),
        ("a0 b1 c2 B6 C6 A9", {"a": 9, "a;b": 5, "a;b;c": 4}, None),
        ("a0 b1 B1 A9", {"a": 9, "a;b": 0}, None),
        ("a0 b1 c2 B6 C8 A9", {"a": 9, "a;b": 5, "a;b;c": 4, "a;c": 2}, "close before their callees"),
        ("a0 D1 A9", {"a": 9}, "without a partner: 1"),
        ("a0 b5 B4 A9", {"a": 9, "a;b": 0}, "earlier than the one before"),
    ],
)
def test_speedscope_events_out_of_order(script, expected, warning):
    profile = one(evented(script))
    assert paths(profile.tree) == expected
    assert [warning in text for text in profile.warnings] == ([True] if warning else [])


def test_v8s_nested_layout():
    leaf = {"functionName": "g", "url": "a.js", "lineNumber": 9, "id": 3, "hitCount": 2}
    head = {"functionName": "(root)", "id": 1, "hitCount": 0}
    head["children"] = [{"functionName": "f", "id": 2, "hitCount": 1, "children": [leaf]}]
    document = {"head": head, "startTime": 1, "endTime": 1.004, "samples": [3, 3, 2]}
    assert paths(one(json.dumps(document)).tree) == {"f": 3, "f;g": 2}
    timed = one(json.dumps({**document, "timestamps": [1_001_000, 1_003_000, 1_004_000]}))
    assert paths(timed.tree) == {"f": 0.004, "f;g": 0.003} and Frame("g", "a.js", 9) in timed.rows.frames


@pytest.mark.parametrize(
    ("url", "file"),
    [
        ("file:///my%20app/caf%C3%A9.js", "/my app/café.js"),
        ("file:///C:/app/a.js", "C:/app/a.js"),
        ("/srv/100%25.js", "/srv/100%25.js"),
    ],
)
def test_v8_file_urls(url, file):
    text = fixture("node-idle.cpuprofile").replace("file:///srv/app/render.js", url)
    assert Frame("shade", file, 1) in one(text).rows.frames


def test_v8_samples_that_are_missing_warn():
    document = json.loads(fixture("node-idle.cpuprofile"))
    assert not recorded("node-idle.cpuprofile").warnings
    assert "samples cover" in one(json.dumps({**document, "endTime": document["endTime"] + 1e6})).warnings[0]
    assert "times" in one(json.dumps({**document, "timeDeltas": document["timeDeltas"][:3]})).warnings[0]


def test_a_dump_of_the_pure_python_profiler_with_its_code_object(tmp_path):
    script = "def f(*a):\n    return [x[1:2] in {1j, -2**70, ..., None, b'x'} for x in a]\nf('ab')\nf('c')\n"
    (tmp_path / "app.py").write_text(script)
    subprocess.run([sys.executable, "-m", "profile", "-o", "dump", "app.py"], cwd=tmp_path, check=True)
    found = rows(one(tmp_path / "dump"))
    assert found["f"]["calls"] == 2 and "<code object <module>>" in found
    assert len(found) == len(pstats.Stats(str(tmp_path / "dump")).stats)


def test_dumps_without_call_counts():
    f, g = ("a.py", 1, "f"), ("a.py", 5, "g")
    sampler = {f: (1, 4, 0.01, 0.04, {}), g: (3, 3, 0.03, 0.03, {f: 3}), ("__sampled__",): True}
    pyinstrument = {f: (-1, -1, 0.01, 0.04, {}), g: (-1, -1, 0.03, 0.03, {f: (-1, -1, 0.03, 0.03)})}
    for stats in (sampler, dict(reversed(sampler.items())), pyinstrument):
        profile = one(marshal.dumps(stats))
        assert rows(profile)["f"] == {"self": 0.01, "total": 0.04} and "calls" not in profile.meta
        edge = values_at(profile.edges.values, 0)
        assert edge["total"] == approx(0.03) and "calls" not in edge


def test_joined_dumps_are_runs():
    dump = (FIXTURES / "cprofile-recursion.prof").read_bytes()
    assert numbers(read(dump * 2)) == numbers(read(dump)) * 2


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def pprof_file(samples, unit="count", is_packed=True, id_step=1):
    """Location n is the function `fn`; location 3 has f9 inlined into it. Stacks are root first."""
    data = field(1, field(1, 1) + field(2, 2))
    for stack, value in samples:
        ids = [n * id_step for n in reversed(stack)]
        listed = field(1, b"".join(map(varint, ids))) if is_packed else b"".join(field(1, n) for n in ids)
        data += field(2, listed + field(2, value) + field(3, field(1, 1)))
    for n in range(9, 0, -1):
        lines = b"".join(field(4, field(1, function)) for function in ([9, 3] if n == 3 else [n]))
        data += field(4, field(1, n * id_step) + lines) + field(5, field(1, n) + field(2, 2 + n))
    return data + b"".join(
        field(6, text.encode()) for text in ["", "cost", unit, *(f"f{n}" for n in range(1, 10))]
    )


@pytest.mark.parametrize(
    ("unit", "key", "value"),
    [
        ("μs", "self", 5e-6),
        ("µs", "self", 5e-6),
        ("ms", "self", 5e-3),
        ("Second", "self", 5),
        ("ns", "self", 5e-9),
        ("B", "self_memory", 5),
        ("kilobytes", "self_memory", 5120),
    ],
)
def test_pprof_units(unit, key, value):
    assert rows(one(pprof_file([([1], 5)], unit)))["f1"][key] == approx(value)


@pytest.mark.parametrize("seed", range(12))
def test_pprof_stacks_in_any_encoding(seed, monkeypatch):
    monkeypatch.setattr(pprof, "_BATCH_BYTES", 200)
    monkeypatch.setattr(pprof_paths, "_BATCH", 7)
    random = Random(seed)
    samples = [
        (random.choices([1, 2, 3], k=random.randrange(5)), random.randint(-300, 10**6))
        for _ in range(1 + seed * 9)
    ]
    expected = Counter()
    for stack, value in samples:
        expected[";".join(f"f{n}" for n in stack).replace("f3", "f3;f9") or "[no stack]"] += value
    profile = one(pprof_file(samples, is_packed=seed % 2, id_step=[1, 2**40, -1][seed % 3]))
    assert {path: value for path, value in paths(profile.tree, "self").items() if value} == expected


def test_joined_pprof_files_are_runs():
    files = [(FIXTURES / name).read_bytes() for name in ("go-cpu.pb.gz", "go-cpu.pb.gz")]
    for parts in (files, [pprof_file([([1, 2], 5)]), pprof_file([([4], 7)], "ms")]):
        assert numbers(read(b"".join(parts))) == [numbers(read(part))[0] for part in parts]


def test_a_pprof_sample_of_an_unknown_location_is_damage():
    with pytest.raises(ProfileError, match="damaged"):
        read(pprof_file([([1, 0], 5)]))


def test_one_damaged_line_does_not_hide_two_counts():
    before, after = read("".join(f"a;f{n} 1 2\n" for n in range(20)) + "a;cut 1\n")
    assert (rows(before)["a"]["total"], rows(after)["a"]["total"]) == (20, 40) and "1 line" in after.warnings[0]


def test_austins_three_counts_are_not_taken_for_two():
    with pytest.raises(ProfileError, match="Austin 2"):
        read("P7;T7f3a;main (a.py);L4 1000 64 0\n")
