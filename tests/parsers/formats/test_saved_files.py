"""Flame graph SVGs, HTML pages, Gecko, Scalene, .lprof and callgrind, and the advice for what is not read."""

import gzip
import json
import pickle
import re
import tracemalloc

import pytest
from profwalk.model.aggregate import aggregate
from profwalk.parsers import ProfileError
from profwalk.parsers.formats import gecko
from profwalk.parsers.streams.stream import Stream
from pytest import approx
from support import FIXTURES, fixture, numbers, one, paths, read, recorded, rows


def own_costs(profile):
    found = {}
    for frame, values in profile.rows:
        if values["self"]:
            found[frame.name] = found.get(frame.name, 0) + values["self"]
    return found


def svg(*boxes, start=""):
    """Each box is (title, left, width, height)."""
    drawn = "".join(f'<g><title>{t}</title><rect x="{x}" width="{w}" y="{y}"/></g>' for t, x, w, y in boxes)
    return f'<?xml version="1.0"?>{start}<svg xmlns="http://www.w3.org/2000/svg">{drawn}</svg>'


def test_a_flame_graph_with_its_root_at_the_top():
    profile = recorded("flamegraph-root-at-top.svg")
    found = paths(profile.tree)
    assert (found["<module>"], found["<module>;main;compress"], found["<module>;main;save;dumps"]) == (72, 40, 24)
    assert profile.meta["units"] == {"self": "samples"} and not profile.warnings


def test_a_flame_graph_with_its_root_at_the_bottom_and_a_unit():
    profile = recorded("flamegraph-root-at-bottom.svg")
    assert sum(own_costs(profile).values()) == approx(0.056) and not profile.warnings
    assert paths(profile.tree)["<module>;main;compress"] == approx(own_costs(profile)["compress"])


def test_callers_come_from_geometry_and_counts_from_titles():
    profile = one(
        svg(
            ("g(int) (1,000 bytes, 25.00%; +3.00%)", 60, 25, 0),
            ("all (4,000 bytes, 100%)", 10, 100, 32),
            ("b (1,500 bytes, 37.50%)", 60, 37.5, 16),
            ("a &lt;T&gt; (2,000 bytes, 50.00%)", 10, 50, 16),
        )
    )
    assert paths(profile.tree, "self_memory") == {
        "[no stack, or too narrow to draw]": 500,
        "a <T>": 2000,
        "b": 500,
        "b;g(int)": 1000,
    }


def test_the_oldest_flame_graphs_have_no_titles():
    boxes = [("all samples (9 samples, 100%)", 16), ("f (9 samples, 100.00%)", 0)]
    drawn = "".join(f'<rect x="0" y="{y}" width="9" onmouseover="s(\'{title}\')"/>' for title, y in boxes)
    assert own_costs(one(f"<svg>{drawn}</svg>")) == {"f": 9}


def test_boxes_that_do_not_fit_or_have_no_count_get_warnings():
    boxes = [("all (10 samples, 100%)", 0, 10, 0), ("named", 0, 2, 16), ("f (9 samples, 90.00%)", 0, 2, 32)]
    first, second = one(svg(*boxes)).warnings
    assert "measured by their width: 1" in first and "add up to more" in second


@pytest.mark.parametrize("entity", ['"aaaa"', 'SYSTEM "secret.txt"'])
def test_entities_are_never_expanded(entity):
    boxes = [("all (1 samples, 100%)", 0, 1, 0), ("&e; (1 samples, 100.00%)", 0, 1, 16)]
    with pytest.raises(ProfileError, match="entities"):
        read(svg(*boxes, start=f"<!DOCTYPE svg [<!ENTITY e {entity}>]>"))


def test_pyinstruments_page_has_self_times_and_classes():
    profile = recorded("pyinstrument-page.html")
    assert sum(own_costs(profile).values()) == approx(0.212201, abs=1e-4)  # as in the session that it renders
    assert own_costs(profile)["checksum"] == approx(0.169, abs=1e-4)
    assert "JSONEncoder.encode" in rows(profile) and "[self]" not in rows(profile)


def test_pyinstruments_older_pages():
    page = fixture("pyinstrument-4-page.html")
    profile = one(page)
    assert profile.format == "pyinstrument-html" and paths(profile.tree)["<module>;main"] == 0.213228
    assert numbers(read(page.replace("const sessionData", "window.profileSession"))) == numbers([profile])


def test_a_page_with_thousands_of_levels():
    frame = '{"identifier": "f\\u0000a.py\\u00001", "time": 1.0, "attributes": {"l{": 1}, "children": ['
    data = '{"session": {"sample_count": 1}, "frame_tree": ' + frame * 3000 + "]}" * 3000 + "}"
    profile = one(f"<html><script>const sessionData = {data}; draw({{}})</script>")
    assert len(profile.tree) == 3000 and rows(profile) == {"f": {"self": 1, "total": 1}}


def test_the_samplers_page_and_its_gecko_file_show_one_recording():
    page, file = recorded("sampling-page.html"), recorded("gecko-shared-strings.json")
    interval = json.loads(fixture("gecko-shared-strings.json"))["meta"]["interval"] / 1e3
    assert sum(own_costs(page).values()) == 129
    assert paths(file.tree) == approx({path: count * interval for path, count in paths(page.tree).items()})
    assert ("checksum", "workload.py", 11) in {frame[:3] for frame in file.rows.frames}


def test_geckos_events_add_up_to_its_tree():
    stream = Stream(iter([(FIXTURES / "gecko-shared-strings.json").read_bytes()]))
    stream.keeps_events = True
    (profile,) = gecko.read(stream)
    assert paths(aggregate(profile.events).tree) == approx(paths(profile.tree))
    assert recorded("gecko-shared-strings.json").events is None


RAW_THREAD = {
    "name": "worker",
    "samples": {"schema": {"stack": 0, "time": 1}, "data": [[1, 0], [None, 2], [1, 4], [0, 6]]},
    "stackTable": {"schema": {"prefix": 0, "frame": 1}, "data": [[None, 0], [0, 1]]},
    "frameTable": {"schema": {"location": 0, "line": 1}, "data": [[0], [1]]},
    "stringTable": ["main", "f (a.js:3:9)"],
}
SHARED_TABLES = {
    "stringArray": ["main", "f", "a.js"],
    "stackTable": {"prefixOffset": [0, 1], "frame": [0, 1]},
    "frameTable": {"func": [0, 1], "line": [None, 3]},
    "funcTable": {"name": [0, 1], "source": [None, 0], "resource": [-1, -1]},
    "sources": {"filename": [2]},
}
WEIGHTED_THREAD = {"samples": {"stack": [1, 0], "timeDeltas": [0, 6], "weight": [2, 1]}}


@pytest.mark.parametrize(
    "document", [{"threads": [RAW_THREAD]}, {"shared": SHARED_TABLES, "threads": [WEIGHTED_THREAD]}]
)
def test_other_versions_of_gecko(document):
    profile = one(json.dumps({"meta": {"interval": 2}, **document}))
    assert paths(profile.tree) == {"main": 0.006, "main;f": 0.004}
    assert ("f", "a.js", 3) in {frame[:3] for frame in profile.rows.frames}


def test_viztracers_data_is_found_after_megabytes_of_viewer():
    page = fixture("viztracer-page.html")
    (profile,) = read(page.replace("<script>", "<script>" + "var a = 1;\n" * 250_000 + "</script><script>"))
    (trace,) = read(re.search(r"json_data = (\{.*)", page)[1])
    assert (profile.format, paths(profile.tree)) == ("viztracer-html", paths(trace.tree)) and not profile.warnings


def test_scalene_gives_each_lines_share_of_the_elapsed_time():
    text = gzip.decompress((FIXTURES / "scalene.json.gz").read_bytes()).decode()
    document, profile = json.loads(text), one(text)
    (file,) = document["files"].values()
    line = file["lines"][10]
    share = line["n_cpu_percent_python"] + line["n_cpu_percent_c"] + line["n_sys_percent"]
    assert profile.rows.values["self"][1] == approx(share / 100 * document["elapsed_time_sec"])
    assert sum(own_costs(profile).values()) == approx(document["elapsed_time_sec"])
    assert [frame.name for frame in profile.rows.frames] == ["checksum", "checksum", "compress", "compress"]
    assert profile.rows.frames[1].detail == "total += number * number % 7"
    assert numbers(read(f"<html><script>const profile = {text}\n</script></html>")) == numbers([profile])


def test_lprof_has_the_numbers_that_line_profiler_prints():
    found = {frame[::2][:2]: values for frame, values in recorded("line-profiler-dump.lprof").rows}
    printed = {"total": 0.3455, "calls": 800_000, "total_avg": 4.319e-7, "function_percent": 65.6}
    assert found["checksum", 11] == approx(printed, rel=1e-3) and len(found) == 15


def test_a_pickle_that_only_starts_like_lprof_is_refused():
    data = (FIXTURES / "line-profiler-dump.lprof").read_bytes()
    with pytest.raises(ProfileError, match=r"'os\.getcwd', so it is not opened"):
        read(data[:-1] + b"cos\ngetcwd\n)R.")


def edges(profile):
    names = [frame.name for frame in profile.rows.frames]
    columns = (
        profile.edges.caller,
        profile.edges.callee,
        profile.edges.values["calls"],
        profile.edges.values["total"],
    )
    return {(names[a], names[b]): (calls, total) for a, b, calls, total in zip(*columns, strict=True)}


def test_callgrind_counts_recursion_once():
    profile = recorded("callgrind-recursion.out")
    found = rows(profile)
    # As callgrind_annotate prints them, but that it lists fib'2 apart.
    assert found["render"] == {"self": 18, "total": 15699, "calls": 1}
    assert found["fib"] == {"self": 7669, "total": 7669, "calls": 465}
    assert edges(profile)["main", "blur"] == (1, 4012) and edges(profile)["fib", "fib"][0] == 464
    assert profile.meta["units"] == {"self": "instructions"} and not profile.warnings


def test_yappis_threads_add_up_though_their_sleep_is_left_out():
    threads = "".join(f"fn=thread{n} a.py:{n}\n{n} 1\ncfn=wait{n} a.py:9\ncalls=1 9\n0 999\n" for n in (1, 2))
    waits = "".join(f"fn=wait{n} a.py:9\n9 1\n" for n in (1, 2))
    profile = one(f"version: 1\ncreator: yappi\nevents: Ticks\n{threads}{waits}")
    assert profile.meta["self_total"] == approx(0.002)


def test_yappis_callgrind_file_agrees_with_its_table():
    file, table = rows(recorded("callgrind-yappi.out")), rows(recorded("yappi-cut-names.txt"))
    for name in ("main", "save", "checksum", "split", "encode"):
        assert [file[name][key] for key in ("self", "total")] == approx(
            [table[name][key] for key in ("self", "total")], abs=3e-6
        )


def test_callgrind_positions_jumps_inlined_files_and_several_events():
    profile = one(
        "positions: instr line\nevents: Ir Time_(10ns)\nfl=(1) a.c\nfn=(1) f\n0x10 4 5 100\n+2 * 1\n"
        "jcnd=1/2 +9 *\n* *\nfi=(2) b.h\n+1 -2 2 200\ncfi=(1)\ncfn=(2) g\ncalls=3 0x40 9\n* * 7 700\n"
        "fe=(1)\nfn=(2)\n0x40 9 7 700\ntotals: 15 1000\n"
    )
    assert [frame[:3] for frame in profile.rows.frames] == [("f", "a.c", 4), ("g", "a.c", 9)]
    assert rows(profile)["f"] == approx({"self": 3e-6, "total": 1e-5, "self_Ir": 8, "total_Ir": 15})
    assert not profile.warnings


def test_a_total_that_a_cycle_inflates_is_blank():
    calls = "fn=main\n1 1\ncfn=a\ncalls=1 1\n1 9\nfn=a\n1 5\ncfn=b\ncalls=3 1\n1 15\n"
    calls += "fn=b\n1 4\ncfn=a\ncalls=2 1\n1 5\n"
    profile = one("events: Ticks\n" + calls)
    assert "total" not in rows(profile)["a"] and "cannot be told" in profile.warnings[0]


def test_callgrind_files_that_are_cut_garbled_or_joined():
    text = fixture("callgrind-recursion.out")
    assert "may be cut off" in one(text[: text.index("fn=(542) fib")]).warnings[0]
    assert "not understood" in one(text.replace("fn=(536)", "what?\nfn=(536)", 1)).warnings[0]
    assert numbers(read(text * 2)) == numbers(read(text)) * 2


@pytest.mark.parametrize(
    "name",
    ["flamegraph-root-at-top.svg", "pyinstrument-page.html", "sampling-page.html", "line-profiler-dump.lprof"],
)
def test_a_file_that_is_cut_off_says_so(name):
    data = (FIXTURES / name).read_bytes()
    with pytest.raises(ProfileError, match="cut off or damaged"):
        read(data[: len(data) * 99 // 100 - 250])


@pytest.mark.parametrize(
    "name", ["flamegraph-root-at-top.svg", "pyinstrument-page.html", "line-profiler-dump.lprof"]
)
def test_joined_files_are_runs_and_other_bytes_get_a_warning(name):
    data = (FIXTURES / name).read_bytes()
    assert numbers(read(data * 3)) == numbers(read(data)) * 3
    assert "after the end" in one(data + b"and more").warnings[0]


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (pickle.dumps(tracemalloc.Snapshot([], 1)), "tracemalloc snapshot.*Snapshot.load"),
        (b"\x80\x02cyappi\nYFuncStats\nq\0)\x81.", "yappi.*'pstat'"),
        (pickle.dumps({"a": 1}), "pickle that no known profiler wrote"),
        (b"HCAT\x01\0\0\0" + bytes(range(60)), "profiling.sampling replay"),
        (b'<?xml version="1.0"?>\n<!-- Generated by graphviz -->\n<svg/>', "Graphviz"),
        (b"<html><p>Hello</p></html>", "looks like HTML; `profwalk --help` lists the formats$"),
    ],
)
def test_what_is_not_read_names_its_tool_and_a_way_on(data, advice):
    with pytest.raises(ProfileError, match=advice):
        read(data)
