"""Tabs, the footer and help offer what this profile has, and nothing else."""

import re

import pytest
from support import FIXTURES
from timelines import training

WITH_A_LIBRARY = "main (job.py:1);load (job.py:5);loads (/usr/lib/python3.11/json/__init__.py:3);scan {}\n"
ALL_MINE = "main (job.py:1);load (job.py:5) 7\n"
SELDOM = ["m", "r", "*", "E", "C"]


def tabs(screen):
    return " ".join(re.findall(r"\d \w+", screen.lines[1]))


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        (ALL_MINE, "1 Tree 2 Table 3 Callers 4 Flame 6 Summary"),
        (FIXTURES / "torch-plain.txt", "1 Tree 2 Table 4 Flame 6 Summary"),
        ([ALL_MINE, ALL_MINE], "1 Tree 2 Table 3 Callers 4 Flame 5 Runs 6 Summary"),
        (training(), "1 Tree 2 Table 3 Callers 4 Flame 5 Steps 6 Summary 7 Timeline"),
    ],
    ids=["stacks", "table", "runs", "trace"],
)
def test_a_tab_that_leads_nowhere_is_left_out_and_the_others_keep_their_digits(browse, profile, expected):
    assert tabs(browse(profile)) == expected


def test_tab_and_clicks_pass_over_what_is_left_out(browse):
    assert [screen.tab for screen in browse(ALL_MINE, "4 tab", "tab", (40, 1))] == ["Summary", "Tree", "Summary"]


@pytest.mark.parametrize("keys", ["1", "2", "3", "4", "6", "/ l o a d enter d u"])
def test_my_code_is_offered_wherever_it_would_change_the_view(browse, keys):
    assert "M my code" in browse(WITH_A_LIBRARY.format(7) + "main (job.py:1) 1\n", keys).lines[-1]


def test_my_code_is_offered_in_a_diff_and_not_where_it_changes_nothing(browse):
    offered, pressed = browse([WITH_A_LIBRARY.format(7), WITH_A_LIBRARY.format(9)], "", "M", options=["--diff"])
    assert "M my code" in offered.lines[-1] and "scan" in offered
    assert "M my" not in pressed.lines[-1] and "scan" not in pressed and "M my" not in browse(ALL_MINE)


def keys_in(screen):
    return [line[:10].split()[0] for line in screen.lines[3:-1] if line.startswith(" ") and line[:10].strip()]


def test_help_begins_with_a_dozen_keys_that_apply_and_ends_with_those_that_few_need(browse):
    first, last = browse(WITH_A_LIBRARY.format(7), "?", "G")
    assert first.lines[15:17] == ["", "Words and marks"] and keys_in(first)[:3] == ["H", "M", "/"]
    assert not {"]", "}", "t", *SELDOM} & set(keys_in(first)) and keys_in(last)[-5:] == SELDOM


def test_help_leaves_out_the_keys_of_a_timeline_that_is_not_there(browse):
    assert "In the timeline" not in browse(ALL_MINE, "?", size=(80, 150))
    assert "In the timeline" in browse(training(), "?", size=(80, 150))


def test_the_summary_shows_five_findings_until_more_are_asked_for(browse):
    """Six runs are slow, each in a function of its own."""
    runs = [f"main;work 100\nmain;extra{n} {50 + n}\n" for n in range(6)] + ["main;work 100\n"] * 14
    five, more = browse(runs, "6", "right", size=(80, 60))
    assert re.search(r"→ \d+ more", five.lines[-1]) and "more" not in more.lines[-1]
    assert five.text.count("Outlier") < more.text.count("Outlier")


def test_the_summary_of_a_comparison_gives_no_facts_of_one_side(browse):
    assert "Recorded: 3 steps" in browse(training(), "6")
    assert "Recorded" not in browse([training(), training()], "6", options=["--diff"])


def test_a_table_of_families_says_that_its_total_is_device_time(browse):
    assert browse(training(), "2", options=["--group", "family"]).lines[0].endswith(" device time")
