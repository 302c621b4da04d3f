"""Every command prints the right thing in every format. A new command needs an example here."""

import csv
import io
import json
import re

import profwalk
import pytest
from driving import COMMAND_NAMES
from stepped import stepped_trace
from support import APP_STACKS, APP_STACKS_AFTER, CUDA_TABLE, FIVE_RUNS, FIXTURES, PROFILES, read

FILES = {"app.txt": APP_STACKS, "after.txt": APP_STACKS_AFTER, "cuda.txt": CUDA_TABLE, "runs.txt": FIVE_RUNS}
FILES["net.py"] = "\n\n\ndef step(x):\n    return matmul(x)\n"
FILES["steps.json"] = stepped_trace(10, 10, 50, 10)
FORMATS = ("text", "markdown", "csv", "json")
EXAMPLES = {
    "top": ("cuda.txt", FORMATS),
    "tree": ("app.txt", FORMATS),
    "search": ("ma app.txt", FORMATS),
    "callers": ("step app.txt", FORMATS),
    "summary": ("app.txt", FORMATS),
    "runs": ("runs.txt", FORMATS),
    "steps": ("steps.json", FORMATS),
    "source": ("step app.txt", FORMATS),
    "diff": ("app.txt after.txt", FORMATS),
    "export": ("app.txt", ("json", "collapsed", "speedscope")),
}


def test_every_command_has_an_example():
    assert set(EXAMPLES) == set(COMMAND_NAMES) - {"run", "attach"}  # tests/tui/recording runs those


@pytest.mark.parametrize(
    ("command", "format"), [(command, format) for command, (_, formats) in EXAMPLES.items() for format in formats]
)
def test_example(command, format, cli, saved, tmp_path, monkeypatch, snapshot):
    for name, text in FILES.items():
        saved(text, name)
    monkeypatch.chdir(tmp_path)
    status, out, err = cli(command, *EXAMPLES[command][0].split(), "--format", format)
    assert (status, err) == (0, "")
    out = out.replace(f"profwalk@{profwalk.__version__}", "profwalk@VERSION")
    out = re.sub(r"/\S*/(?=net\.py)", "/home/me/project/", out)  # Markdown escapes the folder's name
    assert (_a_record_a_line(out) if format in ("json", "speedscope") else out) == snapshot


def _a_record_a_line(document):
    return json.dumps(json.loads(document)).replace("[{", "[\n{").replace("}, {", "},\n{")


@pytest.fixture
def printed(cli):
    """Runs a command in every format, and returns the records under `keys` in its JSON.

    The CSV must have the same records in the same order, and the formats for reading must show them.
    """

    def run(*arguments, keys, field="name", repeats_left_out=False):
        results = {format: cli(*arguments, "-n", 0, "--format", format) for format in FORMATS}
        assert {result.status for result in results.values()} == {0}, results
        records = [record for key in keys.split() for record in results["json"].json[key]]
        names = [record[field] for record in records]
        # A cell that a spreadsheet would take for a formula starts with a quote.
        cells = [row[field].removeprefix("'") for row in csv.DictReader(io.StringIO(results["csv"].out))]
        assert cells == names
        # The summary's text has a layout of its own, which test_summary_screen.py tries on every profile.
        for format in ("markdown",) if repeats_left_out else ("text", "markdown"):
            shown = results[format].out.replace("\\", "")
            missing = [name for name in names if name[:40].replace("\\", "") not in shown]
            assert len(missing) < len(names) if repeats_left_out else missing == [], format
        return records

    return run


@pytest.mark.parametrize("name", PROFILES)
@pytest.mark.slow
def test_the_commands_agree_on_every_real_profile(name, cli, printed):
    path = FIXTURES / name
    runs = printed("runs", path, keys="runs", field="label")
    assert [run["format"] for run in runs] == [profile.format for profile in read(path)]

    first = [path, "--run", 1]
    rows = printed("top", *first, keys="rows")
    hottest = rows[0]["name"]
    assert hottest in [row["name"] for row in printed("search", hottest[:40], *first, keys="rows")]
    assert printed("tree", *first, "--min-percent", 0, keys="tree")[0]["parent"] == -1
    assert printed("summary", *first, keys="findings", field="text", repeats_left_out=True)

    exported = cli("export", *first).json["profiles"][0]["rows"]
    assert hottest in {row["name"] for row in exported}

    assert "No change." in cli("diff", path, path).out
    changes = cli("diff", path, path, "--format", "json").json["rows"]
    assert changes and all(row["before"] == row["after"] for row in changes)

    if cli("tree", *first, "--format", "json").json["structure"] == "groups" and " < " not in rows[0].get(
        "detail", ""
    ):
        assert cli("callers", hottest, *first).status == 1
    else:
        neighbours = printed("callers", hottest, *first, "--no-fold", keys="callers callees")
        assert "stack" in name or {row["name"] for row in neighbours} <= {row["name"] for row in rows}
