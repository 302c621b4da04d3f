"""The recorded files' expected values are those of `perf report` on the same recordings."""

import pytest
from profwalk.parsers import Frame, ProfileError
from pytest import approx
from support import FIXTURES, fixture, one, paths, read, rows

RECORDED = sorted(path.name for path in (FIXTURES / "perf").glob("*.txt"))
CHAIN = "\t            11a1 leaf+0x1e (/bin/app)\n\t            11e2 main+0x1f (/bin/app)\n\n"
SAMPLE = "app  8101  5120.104000:    4000000 cpu-clock: \n" + CHAIN


def own_costs(profile):
    """By thread name and function."""
    found = {}
    for path, cost in paths(profile.tree, "self").items():
        if cost:
            key = path.split(";")[0].rpartition(" ")[0], path.split(";")[-1]
            found[key] = found.get(key, 0) + cost
    return found


@pytest.mark.parametrize("name", RECORDED)
@pytest.mark.parametrize("paste", [str, str.expandtabs, lambda text: text.replace("\n", "\r\n")])
def test_any_fields_give_the_numbers_of_perf_report(name, paste):
    profile = one(paste(fixture(f"perf/{name}")))
    samples = (2, 2, 2) if name.startswith("chains") else (3, 2, 1)
    places = ("w", "add"), ("pool 12", "Mixer::operator()"), ("pool 12", "add")
    scale = 1.25e7 if name == "flat-no-event.txt" else 0.0125
    assert own_costs(profile) == approx({place: n * scale for place, n in zip(places, samples, strict=True)})
    assert not profile.warnings


@pytest.mark.parametrize(
    ("header", "thread", "cost", "unit"),
    [
        ("worker 1 27904  5120.112000:    4000000 cpu-clock:pppH: ", "worker 1 27904", 0.004, "seconds"),
        ("nginx: worker   12/34    [001] K      1.000000:  7 cycles:P: ", "nginx: worker 34", 7, "cycles"),
        ("worker 1 27904 cycles: ", "worker 1 27904", 1, "samples"),
        ("worker 1 27904         25 cycles: ", "worker 1 27904", 25, "cycles"),
        ("app 8101 4000000 cpu-clock: ", "app 8101", 0.004, "seconds"),
        ("node-v011 31912 cpu-clock: ", "node-v011 31912", 1, "samples"),
        ("dd 29776 cpu-clock: ", "dd 29776", 1, "samples"),
        ("a 1.5: b    77 1.000000: 1000 task-clock/freq=99/u: ", "a 1.5: b 77", 1e-6, "seconds"),
        ("app    77 1.000000: 9 cpu/cache-misses,period=9/upp: ", "app 77", 9, "cache-misses"),
        ("app    77 1.000000: 9 cpu_atom/cycles/P: ", "app 77", 9, "cpu_atom/cycles"),
        (":-1    -1 [003] 1.000000: sched:sched_switch: prev_comm=a 2.000000: x", ":-1 -1", 1, "samples"),
    ],
)
def test_headers(header, thread, cost, unit):
    other = "x" + header
    profile = one(f"{header}\n{CHAIN}{other}\n{CHAIN}")
    assert paths(profile.tree)[f"{thread};main;leaf"] == cost and profile.meta["units"] == {"self": unit}


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ("f+0x10 (./build/app)", Frame("f", "./build/app")),
        ("f+0x10 (app)", Frame("f", "app")),
        ("f (/lib/a.so+0x1234)", Frame("f", "/lib/a.so")),
        (
            "f<void (*)(int)>::g(int) const+0x4 (/my app (2)/a)",
            Frame("f<void (*)(int)>::g(int) const", "/my app (2)/a"),
        ),
        ("f+0x4 (inlined)", Frame("f")),
        ("py::run:/srv/a.py+0x6 (/tmp/perf-12.map)", Frame("py::run:/srv/a.py", "/tmp/perf-12.map")),
        (" ([kernel.kallsyms])", Frame("[unknown]", "[kernel.kallsyms]")),
    ],
)
def test_frames(text, frame):
    assert frame in one(SAMPLE.replace("leaf+0x1e (/bin/app)", text)).rows.frames


def test_without_modules_a_bracket_belongs_to_the_symbol():
    assert "run (compiled)" in rows(
        one(
            SAMPLE.replace("+0x1e (/bin/app)", "")
            .replace("+0x1f (/bin/app)", "")
            .replace("leaf", "run (compiled)")
        )
    )


def test_comments_and_side_band_records_are_no_samples():
    start = (
        "# captured on: Tue Mar  6 09:12:40 2018\n" + "app  8101  5120.05: PERF_RECORD_MMAP2 8101/8101: x\n" * 2000
    )
    profile = one(start + SAMPLE + "PERF_RECORD_FINISHED_ROUND\n")
    assert paths(profile.tree) == {"main": 0.004, "main;leaf": 0.004} and not profile.warnings


def test_the_header_names_an_event_that_the_samples_leave_out():
    profile = one("# event : name = cpu-clock:u, , size = 128\n" + SAMPLE.replace("cpu-clock: ", ""))
    assert rows(profile)["leaf"]["self"] == 0.004


def test_time_is_the_first_metric_whichever_event_comes_first():
    faults = SAMPLE.replace("4000000 cpu-clock", "20 page-faults")
    leaf = rows(one(faults + SAMPLE))["leaf"]
    assert (leaf["self"], leaf["self_page_faults"]) == (0.004, 20)


def test_samples_without_frames_say_what_to_record():
    with pytest.raises(ProfileError, match="record -g"):
        read("  app  8812 [000] 5100.000000: syscalls:sys_enter_brk: brk: 0x02a10000\n" * 3)


@pytest.mark.parametrize(
    ("damage", "warning"),
    [
        ("app  8101  51@@@ cpu-c\n" + CHAIN, "Line 13: skipped 3 lines"),
        (CHAIN, "Line 13: skipped 2 lines"),
        ("app  8101  5120.2: PERF_RECORD_LOST lost 41\n", "lost 41 records"),
        (SAMPLE[:-12], "ends inside a call chain"),
    ],
)
def test_what_is_not_read_is_counted_and_joins_no_other_sample(damage, warning):
    profile = one(SAMPLE * 3 + damage)
    assert paths(profile.tree) == {"main": 0.012, "main;leaf": 0.012}
    assert len(profile.warnings) == 1 and warning in profile.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "0000000000001139 T main\n0000000000004010 B sink\n",
        "a3f9c2d1 fix: the parser\n9b7e44c0 Add a test\n77c1de0a Tidy up\n",
        "worker 3 12.345: loss: 0.5\nworker 3 13.345: loss: 0.4\n",
        "                 123456 apples\n                 654321 pears\n",
    ],
)
def test_lookalikes_are_not_claimed(text):
    with pytest.raises(ProfileError, match="no profile found"):
        read(text)
