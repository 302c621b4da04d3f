"""Source with costs, on the screen and in print."""

import os

import pytest

SCRIPT = """\
def square(n):
    return n * n


def work(items):
    total = 0
    for item in items:
        total += square(item)
    return sorted(x for x in items)


work(range(9))
"""
STACKS = """\
<module> (job.py:12);work (job.py:7) 10
<module> (job.py:12);work (job.py:8) 20
<module> (job.py:12);work (job.py:8);square (job.py:2) 40
<module> (job.py:12);work (job.py:9);<genexpr> (job.py:9) 25
<module> (job.py:12);work (job.py:9) 5
"""


@pytest.fixture
def job(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return saved(SCRIPT, "job.py")


def test_the_command_prints_the_functions_lines(cli, saved, job):
    lines = cli("source", "work", saved(STACKS), "--format", "json").json["lines"]
    assert [(line["line"], line["values"].get("total"), line["values"].get("self")) for line in lines] == [
        (5, None, None),
        (6, None, None),
        (7, 10, 10),
        (8, 60, 20),
        (9, 30, 30),
    ]
    assert "60  60.0    20  8             total += square(item)" in cli("source", "work", saved(STACKS)).out


def test_without_the_file_the_costs_still_print(cli, saved):
    result = cli("source", "work", saved(STACKS), "--format", "json")
    assert [line["line"] for line in result.json["lines"]] == [7, 8, 9] and "not on this machine" in result.err


def test_the_gutter(check_screen, saved):
    job = saved(SCRIPT, "job.py")
    assert "total += square" in check_screen(STACKS, "/ w o r k enter v", sources=[job]).cursor


def test_n_walks_the_hot_lines_and_enter_follows_a_call(browse, job):
    second, first, callee, back, closed = browse(STACKS, "/ w o r k enter v n", "N", "enter", "escape", "escape")
    assert "sorted" in second.cursor and "total +=" in first.cursor and "return n * n" in callee.cursor
    assert back == first and "return n" not in closed


def test_the_editor_opens_on_the_cursors_line(browse, job):
    assert browse(STACKS, "/ w o r k enter v n o").requests == [("edit", str(job), 9)]


def test_from_the_top_v_goes_to_the_users_costliest_function(browse, job):
    assert "return n * n" in browse(STACKS, "C g v").cursor


def test_a_file_that_changed_is_flagged(browse, saved, job):
    profile = saved(STACKS)
    assert "have changed" not in browse(profile, "v")
    os.utime(profile, (0, 0))
    assert "saved after the profile" in browse(profile, "v")
    job.write_text("import os\n\n\n" + SCRIPT)
    assert "seems to have changed" in browse(saved(STACKS), "/ w o r k enter v")


@pytest.mark.parametrize(
    ("content", "reason"), [(b"a\0b", "binary"), (b"#" * (9 << 20), "too large")], ids=["binary", "large"]
)
def test_a_file_that_cannot_be_shown_gives_the_true_reason(browse, job, content, reason):
    job.write_bytes(content)
    assert reason in " ".join(browse(STACKS, "v").text.split())


def test_before_any_move_v_shows_the_slow_line(browse, job):
    handed_down = (
        "<module> (job.py:12);work (job.py:8);square (job.py:2) 90\n<module> (job.py:12);work (job.py:9) 10\n"
    )
    assert "return n * n" in browse(handed_down, "v").cursor


@pytest.mark.filterwarnings("error")
def test_a_function_is_found_in_any_block_and_pythons_warnings_stay_out(cli, saved, job):
    job.write_text('try:\n    x = "\\d"\nexcept Exception:\n    def f():\n        a = 1\n        b = 2\n')
    lines = cli("source", "f", saved("f (job.py:5) 1\nmain (job.py:2);f (job.py:5) 9\n"), "--format", "json").json
    assert [line["line"] for line in lines["lines"]] == [4, 5, 6]
