"""The printed summary is one screen, with one denominator, and says nothing twice."""

import json
import re

import pytest
from support import FIXTURES, trace
from timelines import call, launch, training

PROFILES = sorted(
    path
    for path in FIXTURES.rglob("*")
    if path.is_file() and path.suffix not in (".md", ".py", ".cc") and "memray" not in path.name
)
JARGON = r"(?i)plumbing|folded|adds up|own cost|evidence|% left|collapsed|holds:|covers:|▿"


def numbered(text):
    return [line for line in text.splitlines() if re.match(r"\d+ ", line)]


@pytest.mark.parametrize("path", PROFILES, ids=lambda path: path.name)
def test_it_fits_on_one_screen_in_plain_words(cli, path):
    lines = cli("summary", path).out.splitlines()
    assert lines[-1] == "Nothing stands out." or numbered("\n".join(lines))[0].startswith("1  ")
    assert len(lines) <= 22 and max(map(len, lines), default=0) <= 100 and len(numbered("\n".join(lines))) <= 5
    assert not re.search(JARGON, "\n".join(lines[1:]))


def test_huge_names_and_many_findings_fit_too_and_json_has_them_all(cli, saved):
    ids, events = iter(range(1, 999)), []
    for step in range(12):
        start, name = 100 * step, f"stage{step % 6}_" + "very_long_" * 60
        events += [call(f"ProfilerStep#{step}", start, 100, "user_annotation"), call(name, start, 60)]
        events += launch(ids, start + 60, "sgemm_" + "x" * 900, start + 62, 30)
    path = saved(trace(events, deviceProperties=[{"id": 0, "name": "NVIDIA H100", "totalGlobalMem": 1}]))
    text = cli("summary", path).out
    assert len(text.splitlines()) <= 22 and max(map(len, text.splitlines())) <= 100
    assert " · 1.20 s on NVIDIA H100 · idle time by operator\nRecorded: 12 steps" in text
    assert len(json.loads(cli("summary", path, "--format", "json").out)["findings"]) > len(numbered(text))


def test_it_opens_with_the_program_its_time_its_samples_and_its_threads(cli):
    first, second = cli("summary", FIXTURES / "recordings/threads-that-compute.speedscope.json.gz").out.split(
        "\n"
    )[:2]
    assert first.endswith(" · 3.56 s · time by function")
    assert second.startswith("Recorded: python threads_that_compute.py · 1,557 samples · 5 threads")


def test_under_a_devices_verdict_every_share_is_of_its_window(cli, saved):
    """Two streams run for 90 of 100 ms, and their kernels add up to 135."""
    ids = iter(range(1, 9))
    events = [call("work", 0, 100), *launch(ids, 0, "gemm", 1, 90), *launch(ids, 5, "softmax", 10, 45, 0, 8)]
    text = cli("summary", saved(trace(events))).out
    assert "computing 90%; matmul 60% (gemm), softmax 30%" in text and "of 100 ms" in text
    assert [line for line in numbered(text)[1:] if "%" in line] == []


def test_what_the_verdict_names_is_no_further_finding(cli, saved):
    path = saved(training())
    first, *others = numbered(cli("summary", path).out)
    assert "DataLoader" in first and not any("DataLoader" in line for line in others)
    assert "Hottest: DataLoader.__next__" in cli("summary", path, "--format", "json").out


def test_slow_steps_with_one_cause_are_one_finding(cli, saved):
    lengths = [50 if step % 5 == 4 else 10 for step in range(20)]
    events = []
    for step, length in enumerate(lengths):
        start = sum(lengths[:step])
        events += [call(f"ProfilerStep#{step}", start, length, "user_annotation"), call("work", start, 9)]
        events += [call("save", start + 9, 40)] * (length > 10)
    path = saved(trace(events))
    (slow,) = [line for line in numbered(cli("summary", path).out) if "Slow step" in line]
    assert slow.endswith("save; it recurs")
    assert cli("summary", path, "--format", "json").out.count('"kind": "step"') == 4


def test_shares_of_several_threads_say_so(cli, saved):
    text = cli("summary", saved(trace([call("a", 0, 100), call("b", 0, 50, tid=2)]))).out
    assert " · 100 ms · " in text and "Shares are of 150 ms, added up over the threads." in text
