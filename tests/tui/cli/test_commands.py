"""The options of the printing commands, and how they treat files and pipes."""

import csv
import io
import subprocess

import profwalk
import pytest
from profwalk.model.meta import Meta
from support import CUDA_TABLE, FIXTURES, PROFWALK, event, trace

STACKS = "main;wrapper;load;read 6\nmain;save;write 3\nmain;save 1\n"


def test_top_sorts_limits_and_groups(cli, saved):
    def names(*options):
        return [row["name"] for row in cli("top", saved(CUDA_TABLE), "--format", "json", *options).json["rows"]]

    assert names("-n", 2) == ["aten::addmm", "aten::copy_"]
    assert names("--sort", "total")[0] == "aten::linear"
    assert names("--group", "package", "--metric", "host") == ["aten", "[other]", "[device]"]


def test_tree_folds_and_cuts(cli, saved):
    def nodes(*options):
        return [
            (n["parent"], n["name"]) for n in cli("tree", saved(STACKS), "--format", "json", *options).json["tree"]
        ]

    assert nodes() == [(-1, "main"), (0, "load"), (1, "read"), (0, "save"), (3, "write")]
    assert nodes("--no-fold", "--depth", 2) == [(-1, "main"), (0, "wrapper"), (0, "save")]
    assert nodes("--min-percent", 50, "--fold", "lo*") == [(-1, "main"), (0, "read")]
    assert nodes("--focus", "save", "--drop", "write") == [(-1, "save")]
    assert "not a call tree" in cli("tree", saved(CUDA_TABLE)).out


def test_callers(cli, saved):
    found = cli("callers", "load", saved(STACKS), "--format", "json").json
    assert [(r["name"], r["values"]["total"]) for side in ("callers", "callees") for r in found[side]] == [
        ("main", 6),
        ("read", 6),
    ]
    by_edges = cli("callers", "checksum", FIXTURES / "cprofile-recursion.prof", "--format", "json").json
    assert {row["name"]: row["values"]["calls"] for row in by_edges["callers"]} == {"split": 16, "encode": 8}
    status, _, err = cli("callers", "aten::addmm", saved(CUDA_TABLE))
    assert status == 1 and "export_chrome_trace" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["top", "--sort", "speed"], "choose from"),
        (["top", "--run", "2"], "no run 2"),
        (["top", "--metric", "device"], "no metric"),
        (["top", "--drop", "wrtie"], "closest are write"),
        (["top", "--drop", "main"], "nothing is left"),
        (["top", "-n", "-1"], "whole number"),
        (["top", "--input-format", "gif"], "collapsed"),
        (["diff"], "two files"),
    ],
)
def test_wrong_usage(arguments, message, cli, saved):
    status, out, err = cli(*arguments, saved(STACKS))
    assert (status, out) == (2, "") and message in err


def test_names_stay_text(cli, saved):
    path = saved(trace([event("=cmd|`x`\x1b[2J\n[red]\\|", 0, 5)]))
    for format in ("text", "csv", "markdown", "json"):
        assert "\x1b" not in cli("top", path, "--format", format).out
    assert list(csv.reader(io.StringIO(cli("top", path, "--format", "csv").out)))[1][0].startswith("'=cmd")
    header, _, row = cli("top", path, "--format", "markdown").out.splitlines()[-3:]
    assert row.replace("\\|", "").count("|") == header.count("|")


def test_export_never_leaves_half_a_file_or_touches_an_input(cli, saved, tmp_path, monkeypatch):
    source, target = saved(STACKS, "in"), saved("old", "out")
    assert cli("export", source, "-o", source).status == 2 and source.read_text() == STACKS

    def failing(_):
        yield "half"
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("profwalk.analysis.export.as_json", failing)
        assert cli("export", source, "-o", target)[::2] == (1, f"profwalk: {target}: no space left on device\n")
    assert target.read_text() == "old" and len(list(tmp_path.iterdir())) == 2
    assert cli("export", source, "-o", target).status == 0 and target.read_text().startswith('{"version": 1')


def test_help_version_and_demo(cli):
    assert cli("--version").out == f"profwalk {profwalk.__version__}\n"
    assert "callers NAME" in cli("--help").out and "--fail-above" in cli("diff", "--help").out
    assert {p["format"] for p in cli("export", "--demo").json["profiles"]} == {
        "pyinstrument-text",
        "torch-table",
        "chrome-trace",
    }


@pytest.mark.slow
def test_a_pipe_in_and_a_pipe_that_closes(saved):
    assert (
        b"Hottest: read" in subprocess.run(PROFWALK, input=STACKS.encode(), capture_output=True, check=True).stdout
    )
    many = saved("".join(f"main;f{n} 1\n" for n in range(20_000)))
    with subprocess.Popen(
        [*PROFWALK, "top", "-n0", many], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_pstats_costs_per_call_are_not_rounded_to_nothing(cli, saved):
    report = saved(
        "   ncalls  tottime  percall  cumtime  percall filename:lineno(function)\n"
        "8000/4000    2.000    0.000    3.000    0.001 a.py:1(f)\n"
    )
    values = cli("top", report, "--format", "json").json["rows"][0]["values"]
    assert (values["self_avg"], values["total_avg"]) == (0.00025, 0.00075)
    assert cli("export", report).json["profiles"][0]["rows"][0]["values"]["self_avg"] == 0


def test_a_transformed_export_has_only_documented_meta(cli, saved):
    (profile,) = cli("export", saved(CUDA_TABLE), "--drop", "aten::addmm").json["profiles"]
    assert set(profile["meta"]) <= set(Meta.__annotations__) and profile["meta"]["self_device_total"] == 0.002
