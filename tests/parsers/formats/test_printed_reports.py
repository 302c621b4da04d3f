import re

import pytest
from profwalk.parsers import Frame, ProfileError
from pytest import approx
from support import CUDA_TABLE, fixture, numbers, one, paths, read, recorded, rows, torch_table


def test_torch_device_table():
    profile = one(CUDA_TABLE)
    assert rows(profile)["aten::addmm"] == approx(
        {"self": 0.006, "total": 0.009, "total_avg": 0.00225, "calls": 4}
        | {"self_device": 0.008, "total_device": 0.008, "total_device_avg": 0.002}
    )
    assert profile.rows.frames[2] == Frame("void gemm<128, 2, float>(int, float 0)", kind="device")
    assert profile.meta["self_device_total"] == approx(0.01)


@pytest.mark.parametrize("device", ["XPU", "NPU", "PRIVATEUSEONE"])
def test_torch_table_of_any_device(device):
    assert numbers(read(CUDA_TABLE.replace("CUDA", device))) == numbers(read(CUDA_TABLE))


def test_torch_rows_without_a_header():
    profile = one("\n".join(CUDA_TABLE.splitlines()[3:]))
    assert numbers([profile]) == numbers(read(CUDA_TABLE)) and "header is missing" in profile.warnings[0]


def test_torch_shapes_stacks_and_flops():
    addmm = [(f.detail, v["flops"]) for f, v in recorded("torch-shapes-flops.txt").rows if f.name == "aten::addmm"]
    assert ("[[64], [16, 32], [32, 64], [], []]", 2 * 2 * 16 * 32 * 64) in addmm
    frame, values = next(row for row in recorded("torch-stacks-flops.txt").rows if row[0].name == "aten::addmm")
    assert "linear.py" in frame.detail and frame.detail.count(" < ") == 2 and values["flops"] > 0


@pytest.mark.parametrize(
    ("header", "row", "name", "expected"),
    [
        (
            "CPU time  CUDA time  Calls  CPU total  CUDA total",
            "mm, seq=4  1.000us  2.000us  30  30.000us  60.000us",
            "mm, seq=4",
            {"total_avg": 1e-6, "total_device_avg": 2e-6, "calls": 30, "total": 3e-5, "total_device": 6e-5},
        ),
        (
            "Self CPU total %  Self CPU total  CPU total %  CPU total  Number of Calls  Node ID",
            "layer 0  NaN  -5.000us  0  1.500s  3  -1",
            "layer 0",
            {"self": -5e-6, "total": 1.5, "calls": 3, "node_id": -1},
        ),
        (
            "Overload Name  CPU Mem  Self CPU Mem  # of Calls",
            "aten::add   Tensor  -1.50 Kb  2 b  7",
            "aten::add",
            {"total_memory": -1536, "self_memory": 2, "calls": 7},
        ),
    ],
)
def test_torch_layouts(header, row, name, expected):
    assert rows(one(f"Name  {header}\n{row}\n")) == {name: approx(expected)}


def test_each_torch_table_is_a_run():
    text = " ".join(" ".join(torch_table([("op", run, run, 1)]).split()) for run in range(1, 31))
    assert [rows(profile)["op"]["self"] for profile in read(text)] == approx([run / 1000 for run in range(1, 31)])


def test_pstats_text_agrees_with_the_dump_of_the_same_run():
    text, dump = (
        dict(iter(recorded("pstats-recursion.txt").rows)),
        dict(iter(recorded("cprofile-recursion.prof").rows)),
    )
    assert text.keys() == dump.keys()
    for frame, values in text.items():
        assert values == approx(dump[frame], abs=0.00051)
    assert (
        text[Frame("split", "workload.py", 15)]["calls"],
        rows(recorded("pstats-recursion.txt"))["split"]["primitive_calls"],
    ) == (31, 1)


def edges(profile):
    names = [frame.name for frame in profile.rows.frames]
    graph = profile.edges
    return {
        (names[a], names[b]): calls
        for a, b, calls in zip(graph.caller, graph.callee, graph.values["calls"], strict=True)
    }


@pytest.mark.parametrize("name", ["pstats-callers.txt", "pstats-callees.txt"])
def test_pstats_listings_are_edges(name):
    assert edges(recorded(name)) == edges(recorded("cprofile-recursion.prof"))


def test_pstats_listing_joins_the_table_of_its_own_run_only():
    table, callers = fixture("pstats-recursion.txt"), fixture("pstats-callers.txt")
    profile = one(table + callers + fixture("pstats-callees.txt"))
    assert edges(profile)["encode", "checksum"] == 8 and rows(profile)["checksum"]["calls"] == 24
    assert len(read(table + callers.replace(" 16 ", " 99 "))) == 2


def test_pstats_oddities():
    profile = one(
        "ncalls  tottime  percall  cumtime  percall filename:lineno(function)\n"
        "     0    0.000             0.000          profile:0(profiler)\n"
        "   9/3    1.000    0.111    2.000    0.667 C:\\Program Files (x86)\\a.py:3(<lambda>)\n"
        "     5    0.500    0.100    0.500    0.100\n{len}\n"
    )
    assert profile.rows.frames[1] == Frame("<lambda>", "C:\\Program Files (x86)\\a.py", 3)
    assert rows(profile)["profiler"] == {"calls": 0, "primitive_calls": 0, "self": 0, "total": 0}
    assert rows(profile)["{len}"]["self"] == 0.5


def test_pure_python_profiler_counts_edges_without_times():
    listing = "Function   was called by...\na.py:1(f)  <- a.py:9(main)(3)    0.500\n"
    listing += "              a.py:5(g)(2)    0.100\n"
    assert edges(one(listing)) == {("main", "f"): 3, ("g", "f"): 2}


def test_hidden_time_is_not_the_parents_own():
    profile = one(
        "1.000 main  a.py:1\n└─ 1.000 dumps  json.py:2\n      [4 frames hidden]  json\n"
        "         0.300 mine  a.py:9\n"
    )
    assert "self" not in rows(profile)["dumps"]
    assert rows(profile)["[4 frames hidden]"] == approx({"self": 0.7, "total": 1})
    assert paths(profile.tree)["main;dumps;[4 frames hidden];mine"] == 0.3


def test_pyinstrument_modes_agree():
    whole = rows(recorded("pyinstrument-ascii-show-all.txt"))
    for mode in ("hidden-frames", "short", "percent", "flat-self"):
        assert rows(recorded(f"pyinstrument-{mode}.txt"))["checksum"]["self"] == approx(
            whole["checksum"]["self"], abs=0.001
        )
    assert rows(recorded("pyinstrument-flat-total.txt"))["split"] == {"total": whole["split"]["total"]}


def test_a_page_that_stripped_the_angle_brackets():
    text = fixture("pyinstrument-ascii-show-all.txt")
    profile, clean = one(" ".join(re.sub("<[^>]*>", "", text).split())), one(text)
    assert profile.tree.parent.tolist() == clean.tree.parent.tolist()
    assert profile.tree.frame_at(0) == Frame("<module?>", "r.py", 1) and "stripped" in profile.warnings[0]
    assert Frame("sleep", "<built-in>") in profile.rows.frames


def test_pyinstrument_excerpt_warns():
    profile = one("│  ├─ 2.000 f  a.py:1\n│  │  └─ 1.000 g  a.py:5\n└─ 0.500 h  a.py:9\n")
    assert paths(profile.tree) == {"f": 2, "f;g": 1, "h": 0.5} and "middle" in profile.warnings[0]


def test_uftrace_report_agrees_with_the_graph_and_the_trace():
    report = rows(recorded("uftrace-report-all.txt"))
    for other in ("uftrace-graph.txt", "uftrace-graph-fields.txt", "uftrace-begin-end.json"):
        for name in ("main", "split", "mix", "usleep"):
            found = rows(recorded(other))[name]
            assert (found["total"], found["calls"]) == approx(
                (report[name]["total"], report[name]["calls"]), abs=2e-6
            )


def test_uftrace_minutes_hours_and_blank_cells():
    text = (
        "  Total time   Total min   Self time       Calls  Function\n"
        "    1.006  h    1.015  m    2.000 ms           2  operator new\n"
        "    3.000  s                1.000 us           5  main\n"
    )
    assert rows(one(text)) == {
        "operator new": approx({"total": 1800, "total_min": 75, "self": 0.002, "calls": 2}),
        "main": approx({"total": 3, "self": 1e-6, "calls": 5}),
    }


def test_uftrace_blank_cell_that_cannot_be_placed_is_not_guessed():
    profile = one(
        "Total time Total min Total max Calls Function\n3.000 s 1.000 s 2.000 s 2 f\n3.000 s 1.000 us 5 g\n"
    )
    assert list(rows(profile)) == ["f"] and "Line 3" in profile.warnings[0]


def test_uftrace_deviation_is_blank_for_one_call():
    profile = one(
        "Total time Total std Self time Self std Calls Function 2.000 s 1.000 s 1 main 1.000 s "
        "1.000 ms 1.000 s 2.000 ms 3 f"
    )
    assert rows(profile) == {
        "main": {"total": 2, "self": 1, "calls": 1},
        "f": {"total": 1, "total_std": 0.001, "self": 1, "self_std": 0.002, "calls": 3},
    }


def test_uftrace_csv_and_timestamps():
    assert rows(one("#Total time,Self time,Calls,Function\n1500,200,1,f<a, b>\n")) == {
        "f<a, b>": {"total": 1.5e-6, "self": 2e-7, "calls": 1}
    }
    assert rows(one("Total time  Total max ts  Function\n1.000 s  7428.220473656  main\n")) == {
        "main": {"total": 1}
    }


def test_importtime_puts_children_under_the_parent_that_follows():
    found = paths(recorded("importtime.txt").tree)
    assert "json;json.decoder;re;enum" in found and found["json"] > found["json;json.decoder"]


def test_line_profiler_scales_by_its_timer_unit():
    text = fixture("line-profiler-two-functions.txt")
    profile = one(text)
    total = sum(values["total"] for frame, values in profile.rows if frame.name == "checksum")
    assert total == approx(float(re.search(r"Total time: (\S+)", text)[1]), rel=1e-4)
    assert Frame("save", "/srv/app/workload.py", 25, detail="time.sleep(0.02)") in profile.rows.frames
    assert numbers(read(text.partition("\n")[2])) == numbers([profile])


def test_input_format_picks_one_format():
    text = CUDA_TABLE + fixture("importtime.txt")
    assert [profile.format for profile in read(text, input_format="importtime")] == ["importtime"]
    assert rows(read("main 3\n", input_format="collapsed")[0])["main"]["self"] == 3
    with pytest.raises(ProfileError, match="no uftrace-graph report"):
        read(text, input_format="uftrace-graph")


def test_importtime_of_threads_has_negative_self_times():
    profile = one(
        "import time: self [us] | cumulative | imported package\n"
        "import time:       900 |        900 |   a\n"
        "import time:      -400 |        500 | b\n"
    )
    assert rows(profile)["b"] == {"total": 0.0005} and "Line 3: threads" in profile.warnings[0]
