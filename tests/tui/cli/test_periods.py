"""Steps, ranges and comparisons per step, through the commands."""

import json

import pytest
from allocator import dumped, leaking
from pytest import approx
from stepped import stepped_trace
from support import CUDA_TABLE, GPU_EVENTS, event, trace

SLOW_THIRD = stepped_trace(10, 10, 50, 10, 10)


@pytest.fixture
def ask(cli, saved):
    def run(command, *profiles, options=""):
        return cli(command, *map(saved, profiles), *options.split(), "--format", "json")

    return run


def own(answer):
    return {row["name"]: row["values"].get("self") for row in answer.json["rows"]}


def with_waiting_thread(text):
    events = json.loads(text)["traceEvents"]
    end = max(each["ts"] + each["dur"] for each in events)
    return trace([*events, event("poll", 0, end, tid=2)])


def test_steps_give_durations_and_the_odd_ones_cause(ask):
    steps = ask("steps", SLOW_THIRD).json["steps"]
    assert [(s["step"], s["start"], s["values"]["duration"], s["outlier"]) for s in steps[1:4]] == [
        (2, 0.01, 0.01, False),
        (3, 0.02, 0.05, True),
        (4, 0.07, 0.01, False),
    ]
    assert steps[2]["causes"] == [{"name": "save", "excess": 0.04}]
    assert ask("summary", SLOW_THIRD).json["findings"][0]["kind"] == "step"


def test_any_function_can_be_the_step(ask):
    steps = ask("steps", SLOW_THIRD, options="--steps-by work").json["steps"]
    assert [step["values"]["duration"] for step in steps] == [0.01] * 5


@pytest.mark.parametrize(
    ("options", "total", "save"),
    [
        ("--step 3", 0.05, 0.04),
        ("--range 25ms:35ms", 0.01, 0.005),
        ("--range :20ms", 0.02, None),
        ("--range 0.06s:", 0.03, 0.01),
    ],
)
def test_a_period_clips_the_events(ask, options, total, save):
    answer = ask("top", SLOW_THIRD, options=options)
    assert answer.json["total"] == total and own(answer).get("save") == save


def test_the_period_comes_before_the_transforms(ask):
    assert ask("top", SLOW_THIRD, options="--drop save --step 3").json["total"] == 0.01


@pytest.mark.parametrize(
    ("profile", "options", "status", "cause"),
    [
        (SLOW_THIRD, "--step 9", 2, "from 1 to 5"),
        (SLOW_THIRD, "--range 1s:2s", 2, "lasts 90 ms"),
        (SLOW_THIRD, "--range 5:6", 2, "unit"),
        (SLOW_THIRD, "--range 5ms:4ms", 2, "ends before"),
        (SLOW_THIRD, "--step 1 --range :1ms", 2, "not both"),
        (SLOW_THIRD, "--steps-by sove", 2, "no function is named"),
        (SLOW_THIRD, "--group module", 2, "with_stack"),
        (trace(GPU_EVENTS), "--step 1", 1, "--steps-by"),
        (CUDA_TABLE, "--step 1", 1, "no order in time"),
        (dumped(leaking()), "--range 1ms:2ms", 1, "--at"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_period_that_cannot_be_had_names_the_cause(ask, profile, options, status, cause):
    answer = ask("top", profile, options=options)
    assert answer.status == status and cause in answer.err


def test_a_gate_judges_the_step_and_not_the_length_of_the_recording(ask):
    longer = ask("diff", stepped_trace(*[10] * 4), stepped_trace(*[10] * 8), options="--fail-above 5")
    assert longer.json["per"] == "step" and longer.json["total"] == {"before": 0.01, "after": 0.01}
    assert ask("diff", stepped_trace(*[10] * 8), stepped_trace(12, 12), options="--fail-above 5").status == 3


def test_a_steps_time_is_by_the_clock_and_not_by_threads(ask, cli, saved):
    threaded = with_waiting_thread(stepped_trace(10, 10, 10))
    assert ask("diff", stepped_trace(10, 10, 10), threaded).json["total"] == {"before": 0.01, "after": 0.01}
    title, _, _, note, *_ = cli("top", saved(threaded)).out.splitlines()
    assert title.endswith("30 ms") and "Shares are of 60 ms" in note


def test_a_rare_call_is_not_part_of_the_typical_step(ask):
    rows = ask("diff", stepped_trace(10, 10, 10), SLOW_THIRD).json["rows"]
    assert [row["delta"]["self"] for row in rows if row["name"] == "save"] == [0]


def test_the_first_row_is_the_real_change_and_not_the_noise(ask):
    before, after = stepped_trace(20, 30, 40, 50, 60), stepped_trace(31, 41, 51, 61, 71, work=11)
    first, second, *_ = ask("diff", before, after).json["rows"]
    assert (first["name"], first["status"]) == ("work", None) and first["delta"]["self"] == approx(0.001)
    assert (second["name"], second["status"]) == ("save", "noise") and second["delta"]["self"] == approx(0.01)


def test_exports_cannot_be_compared_per_step_and_say_so(ask, cli, saved):
    exports = [cli("export", saved(stepped_trace(*[10] * count))).out for count in (4, 8)]
    assert "4 and 8 steps" in ask("diff", *exports).err and "export" in ask("steps", exports[0]).err


@pytest.mark.parametrize("profile", [CUDA_TABLE, trace(GPU_EVENTS)], ids=["table", "trace"])
@pytest.mark.parametrize("group", ["operator", "kernel"])
def test_the_shares_of_one_kind_add_up(ask, profile, group):
    answer = ask("top", profile, options=f"--group {group} --metric device").json
    assert sum(row["values"]["self_device"] for row in answer["rows"]) == approx(answer["total"])
    assert {row.get("kind") == "device" for row in answer["rows"]} == {group == "kernel"}
