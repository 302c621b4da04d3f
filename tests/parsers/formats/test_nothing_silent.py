"""A printed report's rows are read in all their spellings, and what is not read is counted."""

import json
import re

import pytest
from profwalk.parsers import Frame, ProfileError
from pytest import approx
from support import CUDA_TABLE, fixture, numbers, one, paths, read, rows

# Each report, and text on a line inside it.
INSIDE = {
    "torch-plain.txt": "aten::addmm",
    "pstats-recursion.txt": "(checksum)",
    "pstats-callers.txt": "(checksum)",
    "pyinstrument-hidden-frames.txt": "checksum",
    "uftrace-report-all.txt": "main",
    "uftrace-graph.txt": "main",
    "line-profiler-two-functions.txt": "def ",
}


def without_line(text, part):
    return re.sub(rf".*{re.escape(part)}.*\n", "", text, count=1)


@pytest.mark.parametrize("name", INSIDE)
def test_lines_inside_a_report_that_are_not_understood_are_counted(name):
    text = fixture(name)
    at = text.rindex("\n", 0, text.index(INSIDE[name])) + 1
    profile = one(f"before\n{text[:at]}what is this\nand this\n{text[at:]}after\n")
    line = text.count("\n", 0, at) + 2
    assert numbers([profile]) == numbers(read(text))
    assert profile.warnings == [
        f"Line {line}: skipped 2 lines that were not understood, up to line {line + 1} "
        "(the first is 'what is this')."
    ]


def test_damaged_rows_are_counted_however_many():
    lines = CUDA_TABLE.splitlines(keepends=True)
    (warning,) = one("".join([*lines[:4], (lines[4][:80] + "\n") * 40, *lines[4:]])).warnings
    assert "skipped 40 rows" in warning


def test_a_last_row_that_is_not_understood_is_counted():
    text = fixture("uftrace-report-all.txt").rstrip() + "\n  1,500 ms   1,500 ms   3  late\n"
    assert "1,500" in one(text).warnings[0]


SNAKEVIZ = [
    "3\t1.5\t0.5\t12.25\t4.083\ta.py:3(slow)",
    "1\t3.1e-05\t3.1e-05\t2\t2\ta.py:9(main)",
    "20/4\t0\t0\t0.001234\t0.0003085\t~:0(<built-in method builtins.len>)",
]


@pytest.mark.parametrize("header", ["", "ncalls\ttottime\tpercall\tcumtime\tpercall\tfilename:lineno(function)\n"])
def test_rows_copied_from_snakeviz(header):
    profile = one(header + "\n".join(SNAKEVIZ))
    found = {name: (values["self"], values["total"]) for name, values in rows(profile).items()}
    assert found == {"slow": (1.5, 12.25), "main": (3.1e-05, 2), "{built-in method builtins.len}": (0, 0.001234)}
    assert not profile.warnings


def test_another_table_of_five_numbers_is_not_pstats():
    with pytest.raises(ProfileError):
        read("7 74.4 487.0 74.4 487.0 a.py:4(f)\n3 22.1 145.0 25.6 168.0 a.py:8(g)\n")


def test_pstats_rows_are_compared_with_what_the_report_states():
    row = "{:>9} {:8.3f} {:8.3f} {:8.3f} {:8.3f} a.py:1({})\n"
    slow, quick = row.format(1, 2, 2, 2, 2, "slow"), row.format(9, 0, 0, 0, 0, "quick")
    summary, reduced = "10 function calls in 2.000 seconds\n", "List reduced from 9 to {} due to restriction <2>\n"
    assert not one(summary + slow + quick).warnings and not one(summary + reduced.format(1) + slow).warnings
    assert "1 of the 10 calls" in one(summary + slow).warnings[0]
    assert "0% of the time" in one(summary + quick).warnings[0]
    assert "1 of its 2 rows" in one(summary + reduced.format(2) + slow).warnings[0]
    assert "more than the total" in one(summary + slow + slow.replace("slow", "other")).warnings[0]


def test_pyinstrument_frames_are_compared_with_the_duration():
    text = re.sub(r"Duration: [\d.]+", "Duration: 9.000", fixture("pyinstrument-hidden-frames.txt"))
    assert "of the stated 9 s" in one(text).warnings[0]
    rendered = {"duration": 9, "sample_count": 900, "root_frame": {"function": "f", "time": 1.0}}
    assert "1 s of the stated 9 s" in one(json.dumps(rendered)).warnings[0]
    session = {"frame_records": [[["f\0a.py\x001"], 0.1]], "sample_count": 2}
    assert "states 2 samples, but holds 1" in one(json.dumps(session)).warnings[0]


def line_report(*functions):
    header = "\nLine #      Hits         Time  Per Hit   % Time  Line Contents\n" + "=" * 62 + "\n"
    return "Timer unit: 1e-09 s\n\n" + "\n".join(f"{title}\n{header}{lines}" for title, lines in functions)


def test_line_profiler_times_of_one_digit_come_from_the_other_columns():
    lines = "    12         1        2e+10    2e+10     61.8  a()\n"
    lines += "    13   1000000        2e+10  15089.0     38.2  b()\n"
    profile = one(line_report(("Total time: 39.5 s\nFile: a.py\nFunction: f at line 10", lines)))
    assert profile.rows.values["total"] == approx([24.411, 15.089]) and not profile.warnings
    assert profile.rows.values["total_avg"] == approx([24.411, 15.089e-6])


def test_line_profiler_function_without_its_source_or_without_time():
    row = "     4         1       1000.0   1000.0    100.0  \n"
    missing = "Total time: 1e-06 s\n\nCould not find file /srv/b.py\nContinuing without the function's contents."
    profile = one(
        line_report(
            ("Total time: 1e-06 s\nFile: a.py\nFunction: f at line 3", row),
            (missing, row),
            (
                "Total time: 0 s\nFile: c.py\nFunction: h at line 3",
                "     4         2          0.0      0.0           pass\n",
            ),
        )
    )
    assert [frame[:2] for frame in profile.rows.frames] == [
        ("f", "a.py"),
        ("<unnamed>", "/srv/b.py"),
        ("h", "c.py"),
    ]
    assert not profile.warnings


def test_line_profiler_lines_are_compared_with_their_functions_total():
    text = without_line(fixture("line-profiler-two-functions.txt"), "json.dumps")
    assert "hold 5% of its total time" in one(text).warnings[0]


@pytest.mark.parametrize("keeps_indentation", [True, False])
def test_importtime_names_that_a_console_wrapped(keeps_indentation):
    text = fixture("importtime.txt")
    wrapped = re.sub(r"(?m)(\d \|)( +)(\S{9,})$", r"\1\2\n\3" if keeps_indentation else r"\1\n\3", text)
    assert wrapped != text and numbers(read(wrapped)) == numbers(read(text)) and not one(wrapped).warnings


UFTRACE = """\
  Total time   Self time       Calls  CPU Count  CPU MASK  CPU LIST  Function [Source]
  ==========  ==========  ==========  =========  ========  ========  ====================
   90.000 us                       1      4      0000000f    0-3     main [a.c:10]
   90.000 us   90.000 us           3      2      00000005    0,2     operator new[]
"""
GRAPH = """\
  90.000 us : (1) main [a.c:10]
  20.000 us :  +-(1) load
            :  |
  60.000 us :  +-(3) sift
"""


def test_uftrace_cpu_columns_and_source_lines():
    assert list(one(UFTRACE).rows) == [
        (Frame("main", "a.c", 10), approx({"total": 9e-5, "calls": 1})),
        (Frame("operator new[]"), approx({"total": 9e-5, "self": 9e-5, "calls": 3})),
    ]


@pytest.mark.parametrize("title", ["========== FUNCTION CALL GRAPH ==========\n", "calling functions\n======\n"])
def test_uftrace_graphs_without_a_column_header_after_a_report(title):
    report, *graphs = read(UFTRACE + (title + GRAPH) * 2)
    assert len(report.rows) == 2 and not report.warnings and Frame("main", "a.c", 10) in graphs[0].rows.frames
    assert [paths(graph.tree) for graph in graphs] == [{"main": 9e-5, "main;load": 2e-5, "main;sift": 6e-5}] * 2


@pytest.mark.parametrize("spacing", [str, lambda text: re.sub(" +", " ", text)])
def test_a_blank_self_time_in_a_uftrace_graph_is_not_the_next_cell(spacing):
    text = """\
# TOTAL TIME   SELF TIME   TOTAL AVG   FUNCTION
  145.096 ms               72.548 ms : (1) app
  145.096 ms  145.096 ms  145.096 ms : (1) main
"""
    assert rows(one(spacing(text)))["app"] == approx({"total": 0.145096, "calls": 1})


@pytest.mark.parametrize("title", ["$ uftrace report --task", "# uftrace diff", "Total time   TID  Task name"])
def test_a_uftrace_report_ends_where_other_output_starts(title):
    profile = one(f"{UFTRACE}\n{title}\n    4.395 us    4.395 us       28662  worker\n")
    assert len(profile.rows) == 2 and not profile.warnings


def test_a_uftrace_diff_is_not_read_as_costs():
    with pytest.raises(ProfileError):
        read("  Total time   Self time       Calls  Function\n    4.395 us    4.395 us          +2  main\n")
