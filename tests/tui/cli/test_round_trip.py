"""An export opens with the answers of its original, wherever it holds what they need."""

import pytest
from allocator import dumped, leaking, training
from support import FIXTURES, PROFILES, ROOT

CASES = ROOT.parent / "shared/cases"
NO_PROFILES = (".expect.json", ".questions.json", ".md", ".py")
# These come from events or from a history of memory, and an export keeps neither.
FROM_EVENTS = {
    "verdict",
    "stage",
    "step",
    "straggler",
    "ranks",
    "float32",
    "pageable",
    "attention",
    "elementwise",
    "busy",
}
FROM_HISTORY = {"peak", "holder", "growth", "fragmentation", "oom"}


def cases():
    files = (path for path in sorted(CASES.rglob("*")) if path.is_file() and not path.name.endswith(NO_PROFILES))
    return [pytest.param(path, id=str(path.relative_to(CASES)), marks=pytest.mark.slow) for path in files]


def rounded(value):
    return value and float(f"{value:.7g}")


def table(top):
    """The chosen metric's costs. A trace's own table also has those of further metrics."""
    measure = "" if top["metric"] == "host" else "_" + top["metric"].replace("-", "_")
    keys = ("calls", f"self{measure}", f"total{measure}")
    rows = [
        (r["name"], r["file"], r["line"], *(rounded(r["values"].get(key)) for key in keys)) for r in top["rows"]
    ]
    return top["group"], top["combine"], rounded(top["total"]), rows


def costs(summary):
    found = (each for each in summary["findings"] if each["kind"] not in FROM_EVENTS | FROM_HISTORY)
    return sorted((each["kind"], each["name"], rounded(each["value"])) for each in found)


@pytest.mark.parametrize("path", [*(pytest.param(FIXTURES / name, id=name) for name in PROFILES), *cases()])
def test_an_export_gives_the_same_table_and_findings(cli, saved, path):
    exported = cli("export", path)
    if exported.status:
        assert path.is_relative_to(CASES) and not exported.out  # Some cases are there to be refused.
        return
    copy = saved(exported.out)
    refusal = cli("top", copy, "--metric", "?").err
    for metric in refusal.partition("choose from ")[2].strip().split(", "):
        original, reopened = (
            cli("top", each, "--metric", metric, "--format", "json").json for each in (path, copy)
        )
        assert table(reopened) == table(original), metric
    metric = cli("top", copy, "--format", "json").json["metric"]
    original, reopened = (
        cli("summary", each, "--metric", metric, "--format", "json").json for each in (path, copy)
    )
    assert costs(reopened) == costs(original)


def test_an_export_of_a_snapshot_opens_on_the_device_that_ran_out(cli, saved):
    snapshot = saved(dumped(training(layers=40, steps=1), leaking(device=1)))
    original, reopened = (
        cli("top", each, "--format", "json") for each in (snapshot, saved(cli("export", snapshot).out))
    )
    assert reopened == original and "run 2 (GPU 1)" in reopened.err
