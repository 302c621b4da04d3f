"""Runs that did different things."""

from support import APP_STACKS, APP_STACKS_AFTER

PER_TEST = ["main;a 2\n", "main;b 3\n", "main;a 1\nmain;sleep 90\n"]


def test_a_sum_adds_up_rows_and_totals(cli, saved):
    answer = cli("top", *map(saved, PER_TEST), "--combine", "sum", "--format", "json").json
    assert answer["total"] == 96
    assert {row["name"]: row["values"]["self"] for row in answer["rows"]} == {
        "sleep": 90,
        "a": 3,
        "b": 3,
        "main": 0,
    }


def test_no_median_exceeds_the_whole_or_its_parent(cli, saved):
    files = [*map(saved, PER_TEST), "--combine", "median"]
    answer = cli("top", *files, "--format", "json").json
    assert max(row["values"]["total"] for row in answer["rows"]) == answer["total"] == 3
    tree = cli("tree", *files, "--format", "json").json["tree"]
    assert all(node["values"]["total"] <= tree[node["parent"]]["values"]["total"] for node in tree[1:])


def test_the_browser_opens_unlike_runs_added_up(browse):
    assert "sum 96 samples" in browse(PER_TEST) and "median" in browse([APP_STACKS, APP_STACKS_AFTER])
    assert "adds them up" in browse(PER_TEST, options=["--combine", "median"])


def test_a_diff_sorts_by_the_change_in_any_value(cli, saved):
    files = saved("main;a 10\n"), saved("main;a 14\nmain;fetch;x 3\nmain;fetch;y 3\n")
    by_self, by_total = (
        cli("diff", *files, *sort, "--format", "json").json["rows"] for sort in ([], ["--sort", "total"])
    )
    assert by_self[0]["name"] == "a" and [row["name"] for row in by_total[:3]] == ["main", "fetch", "a"]
    assert cli("diff", *files, "--sort", "nothing").status == 2
