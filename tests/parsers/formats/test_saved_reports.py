"""Printed reports of py-spy, Python's sampler, yappi, pytest, Lightning, nsys, nvprof, perf and pprof."""

import re
import subprocess
import sys

import pytest
from profwalk.parsers import ProfileError
from pytest import approx
from support import FIXTURES, fixture, numbers, one, paths, read, recorded, rows

NSYS, NVPROF = fixture("nsys-two-units.txt"), fixture("nvprof-ranges.txt")


def test_a_dump_is_one_sample_for_each_thread_and_locals_are_no_frames():
    profile = recorded("py-spy-dump-locals.txt")
    found = paths(profile.tree, "self")
    assert {path for path, count in found.items() if count} == {
        "MainThread;<module>;step;all_reduce",
        "watch: dog (1);Thread._bootstrap;Thread._bootstrap_inner;Thread.run;<lambda>",
    }
    assert profile.meta["program"].startswith("/srv/venv/bin/python hung.py 3") and not profile.warnings


def test_a_dump_with_native_frames():
    text = fixture("py-spy-dump-native.txt").replace("time_sleep", "c10::Work::wait<int, 2> const")
    frames = {frame[:3] for frame in one(text).rows.frames}
    assert {("c10::Work::wait<int, 2> const", "libpython3.11.so.1.0", None), ("step", "hung.py", 6)} <= frames


def test_a_dump_as_json_has_the_main_thread_first_and_can_be_forced():
    (profile,) = read(FIXTURES / "py-spy-dump.json", input_format="py-spy-dump")
    assert list(paths(profile.tree))[5] == "MainThread;<module>;step;next_batch;Event.wait;Condition.wait"


def test_each_process_of_a_dump_is_a_run():
    dump = fixture("py-spy-dump-locals.txt")
    child = dump.replace("\n\n", "\nParent Process 7: torchrun\n\n", 1).replace("hung.py 3", "a.py --local-rank=5")
    first, second = read(f"{dump}\n{'-' * 80}\n{child}")
    assert numbers([first]) == numbers([second]) and second.meta["rank"] == 5 and not second.warnings
    assert len(read(dump[dump.index("Thread ") :] * 3)) == 3


def test_each_column_of_the_sampler_has_its_own_unit():
    text = fixture("sampling-cut-list.txt")
    first = one(text.replace("cumtime (ms)", "cumtime (s)").replace("tottime (ms)", "tottime (μs)"))
    assert next(iter(first.rows))[1] == approx(
        {"self": 73e-6, "total": 73, "self_samples": 73, "total_samples": 73}
    )


def test_the_samplers_total_holds_the_rows_that_are_not_listed():
    lines = fixture("sampling-cut-list.txt").splitlines()
    profile = one("\n".join([*lines[:6], "0/9 0.0 0.000 6.6 9.000 __init__:-1(__init__)"]))
    assert profile.meta["self_total"] == approx(0.137, rel=1e-3)
    assert profile.meta["self_samples_total"] == 137
    assert profile.rows.frames[-1][:3] == ("__init__", "__init__", None)


def test_yappi_counts_that_were_cut_are_unknown_and_threads_are_no_rows():
    profile = recorded("yappi-cut-names.txt")
    found = rows(profile)
    assert (found["split"]["calls"], found["split"]["primitive_calls"]) == (31, 1)
    assert "calls" not in found["_iterencode"] and found["time.sleep"]["self"] == 0.020140
    assert len(profile.rows) == 21 and "wall" in profile.meta["note"]


def test_yappi_columns_in_another_order():
    profile = one(
        "ttot  ncall  name\n0.50  12/3  a b.py:4 f\n0.25  9/1..  builtins.<method 'join' of 'str' objects>\n"
    )
    assert [(frame[:3], values) for frame, values in profile.rows] == [
        (("f", "a b.py", 4), {"total": 0.5, "calls": 12, "primitive_calls": 3}),
        (("builtins.<method 'join' of 'str' objects>", None, None), {"total": 0.25, "calls": 9}),
    ]


def test_a_test_is_the_sum_of_its_phases():
    profile = recorded("pytest-odd-ids.txt")
    phases = {"self_call": 0.11, "self_setup": 0.05, "self_teardown": 0.02}
    assert rows(profile)["test_workload.py::test_compress[c::d]"] == approx(
        {"self": 0.18, "total": 0.18, **phases}
    )
    assert len(profile.rows) == 3 and profile.meta["self_total"] == 0.37


def test_lightning_actions_have_totals_only_and_shares_of_the_run():
    extended, plain = recorded("lightning-extended.txt"), recorded("lightning-plain.txt")
    assert rows(extended)["run_training_batch"] == approx(
        {"total": 0.0837, "calls": 20, "total_avg": 0.00419}, 1e-2
    )
    assert "Total" not in rows(extended) and extended.meta["self_total"] == approx(0.2018, 1e-3)
    assert set(rows(plain)) == set(rows(extended)) and plain.meta["self_total"] is None
    assert set(plain.rows.values) == {"total", "total_avg"}


def test_lightning_before_version_1_6():
    profile = one(
        "Action  \t|  Mean duration (s)\t|Num calls  \t|  Total time (s) \t|  Percentage %  \t|\n-------\n"
        "Total  \t|  -  \t|_  \t|  20.0  \t|  100 %  \t|\n-------\n"
        "get_train_batch\t|  1e-05  \t|40  \t|  0.0004  \t|  0.002  \t|\n"
    )
    assert rows(profile) == {"get_train_batch": {"total_avg": 1e-5, "calls": 40, "total": 0.0004}}
    assert profile.meta["self_total"] == 20


def costs(profile):
    keys = ("self", "self_device", "total")
    return {name: {key: round(v[key], 9) for key in keys if key in v} for name, v in rows(profile).items()}


def test_the_tables_of_nsys_are_one_profile():
    profile = one(NSYS)
    assert costs(profile) == {
        ":one step": {"total": 0.5},
        "ioctl": {"self": 0.1},
        "cudaStreamSynchronize": {"self": 0.3},
        "cudaLaunchKernel": {"self": 0.02},
        "void gemm<float, (int)4>(T1 *, int, int)": {"self_device": 0.36},
        "scale_rows": {"self_device": 0.04},
        "[CUDA memcpy Host-to-Device]": {"self_device": 0.01},
    }
    assert rows(profile)["cudaLaunchKernel"]["calls"] == 4000 and not profile.warnings
    assert numbers(read(NSYS * 2)) == numbers([profile]) * 2


@pytest.mark.parametrize(
    "table",
    [
        'Time (%),Total Time (ns),Instances,Avg (ns),Name\n100.0,2500,1000,2.5,"f(int, int)"',
        "Time(%) Total Time Instances Average Minimum Maximum Name\n100.0  2500  1000  2.5  1  9  f(int, int)",
        "Time (%)  Total Time (ns)  Instances  Avg (ns)  Name\n100,0  2.500  1.000  2,5  f(int, int)",
        "| Time (%) | Total Time (us) | Instances | Name |\n+---+---+\n| 100.0 | 2.500 | 1,000 | f(int, int) |",
        "Time (%) Total Time (ns) Instances GridXYZ BlockXYZ Name\n100.0 2,500 1,000  8 1 1  256 1 1 f(int, int)",
        "Time (%) Total Time (ns) Instances Category Operation\n100.0 2,500 1,000 CUDA_KERNEL f(int, int)",
    ],
)
def test_other_layouts_of_nsys(table):
    profile = one(table)
    assert (
        costs(profile) == {"f(int, int)": {"self_device": 2.5e-6}}
        and rows(profile)["f(int, int)"]["calls"] == 1000
    )


def test_a_cut_list_of_kernels_keeps_its_whole():
    profile = one(re.sub(r".*scale_rows\n", "", NSYS))
    assert profile.meta["self_device_total"] == approx(0.41)


def test_a_table_of_nsys_that_is_not_read_gets_a_warning():
    profile = one(NSYS + " Start (ns)  Duration (ns)  Name\n ----------  -------------  ----\n  1,000  20  f\n")
    assert costs(profile) == costs(one(NSYS)) and "not read" in profile.warnings[0]


def test_nvprof_counts_what_ran_inside_a_range_once():
    assert costs(one(NVPROF)) == {
        "void blur<float, int=3>(float const *, int)": {"self_device": 1.2},
        "[CUDA memcpy HtoD]": {"self_device": 0.05},
        "cudaDeviceSynchronize": {"self": 1.188},
        "cudaLaunchKernel": {"self": 0.012},
        "render": {"total": 1.3},
    }
    assert len(one(NVPROF).rows) == 5 and len(read(NVPROF * 2)) == 2


@pytest.mark.parametrize(
    "text",
    [
        '"Type","Time(%)","Time","Calls","Avg","Min","Max","Name"\n,%,ms,,us,us,us,\n'
        '"GPU activities",100.000000,2.0,4,500.0,1.0,9.0,"f(int, int)"\n'
        '"API calls",100.000000,3.0,1,3000.0,3000.0,3000.0,"cudaFree"\n',
        "Time(%) Time Calls Avg Min Max Name\n100.00% 2.0ms 4 500us 1us 9us f(int, int)\n\n==9== API calls:\n"
        "Time(%) Time Calls Avg Min Max Name\n100.00% 3.0ms 1 3ms 3ms 3ms cudaFree\n",
    ],
)
def test_other_layouts_of_nvprof(text):
    assert costs(one(text)) == {"f(int, int)": {"self_device": 0.002}, "cudaFree": {"self": 0.003}}


def test_perf_report_gives_shares_of_the_event_count_and_no_rows_from_graphs():
    children, graphs = recorded("perf-report-children.txt"), recorded("perf-report-call-graphs.txt")
    # perf's own counts: 47 samples in blur, 28 in fib and 60 under render, of 5 ms each.
    assert rows(children)["render"] == approx({"self": 0, "total": 0.3}, abs=1e-4)
    assert {name: values["self"] for name, values in rows(graphs).items()} == approx(
        {"blur": 0.235, "fib": 0.14, "acct_collect": 0.005}, abs=1e-4
    )
    assert graphs.rows.frames[2].file == "[kernel.kallsyms]"


def test_each_event_of_perf_is_a_metric():
    text = fixture("perf-report-two-events.txt")
    profile = one(text)
    assert rows(profile)["_start"] == {"self_page_faults": 45} and profile.meta["self_total"] == 0.36
    assert len(read(text * 2)) == 2
    hybrid = one(
        text.replace("cpu-clock", "cpu_atom/cycles/")
        .replace("page-faults", "cpu_core/cycles/")
        .replace("48\n", "9" * 10 + "\n")
    )
    assert hybrid.meta["names"]["self"] == "cpu_core/cycles/" and "self" in rows(hybrid)["_start"]


@pytest.mark.parametrize(
    "text",
    [
        " 60.00%  Web Content  libm.so  [.] f(int, int)\n",
        "# Overhead  Symbol  Shared Object\n 60.00%  [.] f(int, int)  libm.so\n",
        "Children  Self  Command  Shared Object  Symbol\n+ 90.00%  60.00%  app  libm.so  [.] f(int, int)\n",
    ],
)
def test_perf_rows_without_a_count_stay_percentages(text):
    profile = one(text)
    ((frame, values),) = profile.rows
    assert (frame[:2], values["self"], profile.meta["units"]) == (
        ("f(int, int)", "libm.so"),
        60,
        {"self": "percent"},
    )


def test_pprofs_top_agrees_with_the_profile_that_it_was_made_from():
    source = {}
    for frame, values in recorded("go-cpu.pb.gz").rows:
        source[frame.name] = source.get(frame.name, 0) + values["self"]
    assert {name: values["self"] for name, values in rows(recorded("pprof-top-cpu.txt")).items()} == approx(source)
    frame, values = next(iter(recorded("pprof-top-heap-lines.txt").rows))
    assert (frame[:3], values["self_memory"]) == (("main.keep", "demo/main.go", 5), 8 << 20)


def test_pprof_rows_that_do_not_add_up_get_a_warning():
    assert "do not add up" in one(re.sub(r".*main.square.*\n", "", fixture("pprof-top-cpu.txt"))).warnings[0]


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("sampling-cut-list.txt", "(save)"),
        ("yappi-cut-names.txt", " save "),
        ("pytest-odd-ids.txt", "test_save"),
        ("lightning-extended.txt", "run_training_batch"),
        ("nsys-two-units.txt", "cudaStreamSynchronize"),
        ("nvprof-ranges.txt", "memcpy"),
        ("perf-report-children.txt", "render"),
        ("pprof-top-cpu.txt", "main.main"),
        ("py-spy-dump-native.txt", "step ("),
    ],
)
def test_a_row_that_is_not_understood_gets_a_warning(name, row):
    lines = fixture(name).splitlines()
    at = next(number for number, line in enumerate(lines) if row in line)
    lines[at] = "half of a row"
    assert one("\n".join(lines)).warnings[0].startswith(f"Line {at + 1}: skipped 1")


@pytest.mark.parametrize(
    "text",
    [
        "Process 12: started\nThread 3 (idle) since noon\nwaiting (5 s)\n",
        "the slowest 3 durations were long\n0.50s call me\n",
        "Type: cpu\nflat% is a column\n",
        "Total Time (ns): 500\n| Action | Mean duration (s) |\n| walk | 3 |\n",
    ],
)
def test_prose_with_a_reports_words_is_no_profile(text):
    with pytest.raises(ProfileError):
        read(text)


def test_a_reader_is_imported_only_for_text_that_holds_its_cue():
    code = "import sys; from profwalk.parsers import load; load(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", code, FIXTURES / "pprof-top-cpu.txt"], capture_output=True, text=True
    )
    assert ".pprof_top" in run.stdout and not re.search("nsys_stats|yappi|perf_report|defusedxml", run.stdout)
