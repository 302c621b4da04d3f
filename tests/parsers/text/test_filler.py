"""Text with far too much of one thing is refused, by the name of its limit."""

import marshal

import pytest
from profwalk.model import limits
from profwalk.parsers import ProfileError
from support import CUDA_TABLE, numbers, read

CALLGRIND = "events: Ir\nfn=f\n1 5\n"
PERF = "app 1 1.000001: 10 cycles:\n\t          401000 f+0x1 (/app)\n\n"
PPROF = "flat flat% sum% cum cum%\n"
PPROF_ROW = "1s 1% 1% 1s 1% f{}\n"
SVG = '<svg><g><title>all (5 samples, 100%)</title><rect width="9"/></g>'


def _numbered(line, count=30):
    return "".join(map(line.format, range(count)))


@pytest.mark.parametrize(
    ("limit", "data"),
    [
        ("SKIPPED_LINES", CALLGRIND + _numbered("?{}\n")),
        ("SKIPPED_LINES", "# profwalk collapsed stacks\na;b 1\n" + _numbered("?{}\n")),
        ("SKIPPED_LINES", PERF * 100 + _numbered("?{}\n")),
        ("REPEATED_LINES", CALLGRIND + "1 5\n" * 4000),
        ("REPEATED_LINES", "a;b 1\n" + "\n" * 4000),
        ("REPEATED_LINES", '{"log": "a"}\n' + "{}\n" * 4000),
        ("REPEATED_LINES", PERF * 2000),
        ("REPEATED_REPORT_LINES", PPROF + PPROF_ROW.format(0) * 10_000),
        ("REPORT_LINES", PPROF + _numbered("1s 1% 1% 1s 1% f{}" + "x" * 20_000 + "\n", 120)),
        ("REPORTS", CUDA_TABLE * 30),
        ("DOCUMENTS", ("version: 1\n" + CALLGRIND) * 30),
        ("LISTED_LINES", '{"elapsed_time_sec": 1, "files": {"a": {"lines": [' + '{"lineno": 1},' * 30 + "{}]}}}"),
        ("LISTED_LINES", '[{"owns_gil": true, "thread_id": 1, "frames": [' + '{"name": "f"},' * 30 + "{}]}]"),
        ("SVG_TAGS", SVG + "<g/>" * 30 + "</svg>"),
        ("DEPTH", SVG + "<g>" * 30 + "</g>" * 30 + "</svg>"),
        ("MARSHALLED_VALUES", marshal.dumps({("a.py", n, "f"): (1, 1, 1.0, 1.0, {}) for n in range(5)})),
    ],
    ids=lambda value: value if value.isupper() else "",
)
def test_past_a_limit(limit, data, monkeypatch):
    monkeypatch.setattr(limits, limit, 20)
    with pytest.raises(ProfileError, match="past the limit of 20 "):
        read(data)


def test_the_log_around_a_report_may_repeat_itself(monkeypatch):
    monkeypatch.setattr(limits, "REPEATED_REPORT_LINES", 20)
    assert numbers(read(CUDA_TABLE + "waiting\n" * 20_000)) == numbers(read(CUDA_TABLE))


def test_varied_lines_are_no_filler(monkeypatch):
    monkeypatch.setattr(limits, "REPEATED_LINES", 20)
    assert len(read(_numbered("main;f{} 1\n") * 200)[0].rows) == 31


def test_counting_objects_keeps_the_warning_of_invalid_json():
    (profile,) = read('[{"owns_gil": true, "thread_id": 1, "frames": [{"name": "a\tb"}]}]')
    assert "not valid" in profile.warnings[0]
