import json

import pytest
from allocator import BUILD, FORWARD, MIB, MODULE, Allocator, dumped, fragmented, leaking, training
from support import FIXTURES, event, fixture, trace


@pytest.fixture
def summary(cli, saved):
    def run(data, *options):
        return cli("summary", saved(data), "--format", "json", *options).json

    return run


def named(answer, kind):
    return [(each["name"], each["value"]) for each in answer["findings"] if each["kind"] == kind]


def alarms(answer):
    return {each["kind"] for each in answer["findings"]} & {"oom", "growth", "fragmentation"}


@pytest.mark.parametrize("steps", [1, 2, 3, 12])
@pytest.mark.parametrize("kept", [None, 50, 170])
def test_a_healthy_loop_raises_no_alarm(summary, steps, kept):
    answer = summary(dumped(training(steps), kept=kept))
    assert not alarms(answer) and answer["memory"]["peak"] == 225 * MIB


@pytest.mark.parametrize("kept", [None, 600])
def test_a_leak(summary, kept):
    gpu = leaking()
    answer = summary(dumped(gpu, kept=kept))
    steps = sum(each["action"] == "alloc" and each["size"] == 20 * MIB for each in gpu.events[-(kept or 0) :])
    assert alarms(answer) == {"oom", "growth"}
    assert named(answer, "growth") == [("remember", steps * 20 * MIB)]
    sizes = {"requested": 10, "live": 575, "reserved": 600, "unused": 25, "largest_free": 4, "device_free": 0}
    assert answer["memory"]["oom"] == {"reason": "leak", "failures": 1} | {k: v * MIB for k, v in sizes.items()}


def test_one_forward_pass_that_does_not_fit_is_no_leak(summary):
    answer = summary(dumped(training(layers=20, activation=10 * MIB, capacity=500 * MIB)))
    assert alarms(answer) == {"oom"} and answer["memory"]["oom"]["reason"] == "room"
    assert named(answer, "oom") == [("forward", 10 * MIB)]


def test_a_small_leak_is_not_blamed_for_a_huge_request(summary):
    gpu = training(leak=5 * MIB, capacity=600 * MIB)
    gpu.alloc(2000 * MIB, "main train.py:50")
    answer = summary(dumped(gpu))
    assert "growth" in alarms(answer) and answer["memory"]["oom"]["reason"] == "room"


@pytest.mark.parametrize(("asks", "reason"), [(16, "fragmentation"), (120, "room")])
def test_fragmentation_only_if_the_unused_memory_would_have_been_enough(summary, asks, reason):
    answer = summary(dumped(fragmented(asks * MIB)))
    oom = answer["memory"]["oom"]
    assert (oom["reason"], oom["unused"], oom["largest_free"]) == (reason, 100 * MIB, 10 * MIB)
    assert ("fragmentation" in alarms(answer)) == (reason == "fragmentation")


def test_fragmentation_before_anything_fails(summary):
    gpu = Allocator()
    for _ in range(12):
        gpu.alloc(11 * MIB, BUILD)
    assert named(summary(dumped(gpu)), "fragmentation") == [("Fragmented", 12 * 9 * MIB)]


def test_a_limit_on_the_process_is_named_and_is_no_spare_room(cli, saved):
    gpu = fragmented(120 * MIB)
    gpu.events[-1]["device_free"] = 70_000 * MIB
    text = cli("summary", saved(dumped(gpu))).out
    assert "Out of memory: no room" in text and "a limit on this process" in " ".join(text.split())


def loop(turn, turns=40):
    gpu, kept = Allocator(), []
    for number in range(turns):
        batch = gpu.alloc(MIB, "main train.py:3")
        turn(gpu, kept, number)
        gpu.free(batch)
    return gpu


def queue(gpu, kept, _):
    kept.append(gpu.alloc(MIB, "main train.py:4"))
    if len(kept) > 12:
        gpu.free(kept.pop(0))


def joins(gpu, kept, number):
    kept.append(gpu.alloc((number + 1) * MIB, "main train.py:4"))
    if number:
        gpu.free(kept.pop(0))


def keeps_outputs(gpu, kept, _):
    hidden = gpu.alloc(3 * MIB, f"{FORWARD}:30")
    kept.append(gpu.alloc(MIB, f"{FORWARD}:30"))
    gpu.free(hidden)


@pytest.mark.parametrize(
    ("turn", "kept", "grows"), [(queue, None, 0), (queue, 50, 0), (joins, None, 40), (keeps_outputs, None, 40)]
)
def test_growth_is_judged_by_what_each_turn_leaves(summary, turn, kept, grows):
    found = named(summary(dumped(loop(turn), kept=kept)), "growth")
    assert [size / MIB for _, size in found] == ([pytest.approx(grows, rel=0.3)] if grows else [])


@pytest.mark.parametrize(
    "stack",
    [BUILD, "main train.py:5 > wrapper torch/optim/optimizer.py:9 > step adam.py:3", f"{MODULE} > f a.py:1"],
)
def test_a_loop_over_parameters_or_layers_is_no_growth(summary, stack):
    gpu = Allocator()
    for _ in range(30):
        gpu.alloc(10 * MIB, stack)
    assert not alarms(summary(dumped(gpu)))


def test_the_phases_of_a_first_step_under_one_line_are_no_growth(summary):
    gpu, trainer = Allocator(), "main train.py:9 > train torch/trainer.py"
    for phase in (f"1 > {MODULE}", "2 > backward torch/_tensor.py:5", "3 > step torch/optim/adam.py:7"):
        for _ in range(20):
            gpu.alloc(10 * MIB, f"{trainer}:{phase}")
    assert not alarms(summary(dumped(gpu)))


def test_the_holder_is_the_users_line_above_the_library(summary):
    gpu = Allocator()
    gpu.alloc(5 * MIB, f"{FORWARD}:30 > {MODULE} > forward torch/nn/modules/linear.py:125")
    answer = summary(dumped(gpu))
    assert answer["findings"][1]["text"] == "Live: forward model.py:30  5 MiB (100.0%), in forward linear.py:125"


def test_devices_stay_apart(cli, saved, summary):
    data = dumped(training(layers=40, steps=1), leaking(device=1))
    memory = summary(data)["memory"]
    assert [(each["name"], each["peak"] // MIB) for each in memory["devices"]] == [("GPU 1", 575), ("GPU 0", 1449)]
    chosen, other = (cli("top", saved(data), "--format", "json", *run) for run in ([], ["--run", "1"]))
    assert (chosen.json["total"], other.json["total"]) == (575 * MIB, 1449 * MIB)
    assert "run 2 (GPU 1)" in chosen.err


@pytest.mark.parametrize(
    ("moment", "size"), [("peak", 200), ("end", 100), ("oom", 100), ("start", 0), ("4.5ms", 30)]
)
def test_any_moment(cli, saved, moment, size):
    path = saved(dumped(fragmented()))
    assert cli("top", path, "--at", moment, "--format", "json").json["total"] == size * MIB


def test_a_moment_that_is_not_there(cli, saved):
    assert "No allocation failed" in cli("top", saved(dumped(training())), "--at", "oom").err
    assert "no history of memory" in cli("top", FIXTURES / "torch-plain.txt", "--at", "end").err
    assert "peak, start, end, oom or a time" in cli("top", FIXTURES / "torch-plain.txt", "--at", "3").err


def test_two_snapshots_compare_by_what_is_live(cli, saved):
    before, after = (saved(dumped(training(leak=leak))) for leak in (MIB, 3 * MIB))
    assert "+24 MiB" in cli("diff", before, after, "--at", "end").out


def memory(time, size, address, total):
    args = {"Bytes": size, "Addr": address, "Total Allocated": total, "Total Reserved": 9000}
    args |= {"Device Type": 1, "Device Id": 0}
    return {"ph": "i", "name": "[memory]", "ts": time, "pid": 1, "tid": 1, "args": args}


CHURN = trace(
    [
        event("ProfilerStep#1", 0, 100, "user_annotation"),
        event("ProfilerStep#2", 100, 100, "user_annotation"),
        event("aten::keep", 5, 5),
        memory(6, 300, 16, 1300),
        *(event("aten::churn", start, 5) for start in range(20, 90, 10)),
        *(memory(start + 1, 200, 32, 1500) for start in range(20, 90, 10)),
        *(memory(start + 7, -200, 32, 1300) for start in range(20, 90, 10)),
        memory(110, -1000, 48, 300),
        event("aten::late", 120, 5),
        memory(121, 50, 48, 350),
    ]
)


def test_a_trace_has_a_peak_and_what_was_live_then_beside_its_sums(cli, saved, summary):
    def own(*options):
        found = cli("top", saved(CHURN), "--format", "json", *options).json["rows"]
        key = "self_device_memory" if "device-memory" in options else "self_live_device_memory"
        return {row["name"]: row["values"][key] for row in found if row["values"].get(key, 0) > 0}

    earlier = "[allocated before the history]"
    assert own("--metric", "live-device-memory") == {earlier: 1000, "aten::keep": 300, "aten::churn": 200}
    assert own("--at", "end") == {"aten::keep": 300, "aten::late": 50}
    assert own("--metric", "device-memory")["aten::churn"] == 1400
    assert summary(CHURN)["memory"] == {"peak": 1500, "end": 350, "reserved": 9000, "start": 1000}
    assert summary(CHURN, "--step", "2")["memory"]["peak"] == 1300
    answer = summary(CHURN, "--metric", "device-memory")
    assert answer["findings"][0]["kind"] == "peak" and not named(answer, "self")


def test_a_real_traces_peak_is_its_largest_total(cli, summary):
    text = fixture("torch-trace-shapes-memory.json")
    peak = max(each.get("args", {}).get("Total Allocated", 0) for each in json.loads(text)["traceEvents"])
    assert summary(text)["memory"]["peak"] == peak > 0
    path = FIXTURES / "torch-trace-shapes-memory.json"
    assert cli("top", path, "--metric", "live-memory", "--format", "json").json["total"] == peak


@pytest.mark.parametrize("name", ["torch-trace-shapes-memory.json", "torch-memory.txt"])
def test_a_sum_of_allocations_is_never_the_hottest(cli, name):
    text = cli("top", FIXTURES / name, "--metric", "memory").out
    assert "Hottest" not in text and ("Peak memory" in text or "not live at once" in text)
