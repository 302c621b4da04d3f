"""Why an allocation failed, and whether the cure fits."""

import pickle

import pytest
from allocator import MIB, Allocator, fragmented, snapshot
from support import event, one, paths, trace

LOAD, ASK = "main serve.py:9 > load serve.py:2", "main serve.py:9 > prefill serve.py:3"


@pytest.fixture
def told(cli, saved):
    """The failure's figures, and the summary on one line."""

    def run(data):
        path = saved(data if isinstance(data, str) else pickle.dumps(data))
        answer = cli("summary", path, "--format", "json").json
        assert answer["findings"][0]["kind"] == "oom"
        return answer["memory"]["oom"], " ".join(cli("summary", path).out.split())

    return run


def beside_free_segment(asks=40, on_segment=None, on_events=None, on_request=None):
    """100 MiB are live, and a segment of 60 MiB is free but out of the request's reach."""
    gpu = Allocator()
    gpu.alloc(100 * MIB, LOAD)
    gpu.free(address := gpu.alloc(60 * MIB, LOAD))
    taken = snapshot(gpu)
    taken["segments"][1] |= on_segment or {}
    for each in gpu.events:
        if each["addr"] == address:
            each |= on_events or {}
    request = {"action": "oom", "size": asks * MIB, "stream": 0, "device_free": 0}
    gpu.events.append(request | (on_request or {}))
    return taken


@pytest.mark.parametrize("on_events", [{"pool_id": (0, 1)}, {}])
def test_a_private_pool_is_not_fragmentation(told, on_events):
    oom, text = told(beside_free_segment(40, {"segment_pool_id": (0, 1)}, on_events))
    assert (oom["reason"], oom["largest_free"], oom["unused"]) == ("pool", 0, 60 * MIB)
    assert "graph_pool_handle" in text and "expandable" not in text and "Fragmented" not in text


def test_a_pool_too_small_for_the_request_is_not_blamed(told):
    oom, text = told(
        beside_free_segment(80, {"segment_pool_id": (0, 1)}, {"pool_id": (0, 1)}, {"pool_id": (0, 0)})
    )
    assert oom["reason"] == "room" and "60 MiB is free in other pools" in text


def test_a_graph_capture_cannot_use_the_default_pool(told):
    oom, text = told(beside_free_segment(on_request={"pool_id": (0, 1)}))
    assert oom["reason"] == "pool" and "empty_cache" in text


def test_a_request_that_names_no_pool_belongs_to_the_capture_on_its_stream(told):
    side = {"stream": 7}
    oom, _ = told(beside_free_segment(80, {"segment_pool_id": (0, 1)} | side, side, side))
    assert oom["largest_free"] == 60 * MIB


def test_free_memory_of_another_stream(told):
    oom, text = told(beside_free_segment(40, {"stream": 7}, {"stream": 7}))
    assert (oom["reason"], oom["largest_free"]) == ("stream", 0) and "one piece" not in text


def test_a_free_block_that_is_large_enough_is_not_called_too_small(told):
    oom, text = told(beside_free_segment(asks=1))
    assert oom["largest_free"] == 60 * MIB and "one piece" not in text and "another size" in text


@pytest.mark.parametrize("is_freed_later", [False, True])
def test_rounding_is_not_fragmentation(told, is_freed_later):
    gpu = Allocator(capacity=160 * MIB)
    addresses = [gpu.alloc(40 * MIB, f"main serve.py:{line}") for line in range(1, 5)]
    gpu.alloc(20 * MIB, ASK)
    for address in addresses if is_freed_later else ():
        gpu.free(address)
    taken = snapshot(gpu)
    for each in gpu.events:
        if each["action"] in ("alloc", "free_completed"):
            each["size"] = 33 * MIB
    for segment in taken["segments"]:
        segment["blocks"][0]["requested_size"] = 33 * MIB
    taken["allocator_settings"] = (
        {"roundup_power2_divisions": {str(1 << n): 4 for n in range(16)}}
        if is_freed_later
        else {"PYTORCH_CUDA_ALLOC_CONF": "roundup_power2_divisions:4"}
    )
    oom, text = told(taken)
    assert (oom["reason"], oom["largest_free"], oom["unused"]) == ("rounding", 0, 28 * MIB)
    assert "roundup_power2_divisions" in text


@pytest.mark.parametrize("is_on", [False, True])
def test_expandable_segments_are_advised_only_where_they_are_off(told, is_on):
    oom, text = told(snapshot(fragmented()) | {"allocator_settings": {"expandable_segments": is_on}})
    assert oom["reason"] == "fragmentation" and ("expandable_segments:True" in text) != is_on


def test_live_blocks_give_the_stacks_that_events_lack():
    gpu = Allocator()
    gpu.alloc(MIB, LOAD)
    gpu.events.append({"action": "annotate", "addr": gpu.events[-1]["addr"], "size": 0})
    for each in gpu.events:
        each.pop("frames", None)
    profile = one(pickle.dumps(snapshot(gpu)))
    assert paths(profile.tree, "total_device_memory")["main;load"] == MIB and not profile.warnings


def failing_trace(reserved=100, device_type=1):
    def instant(name, time, size, allocated, reserved, device_type, device=0):
        args = {"Bytes": size * MIB, "Total Allocated": allocated * MIB, "Total Reserved": reserved * MIB}
        args |= {"Device Type": device_type, "Device Id": device} | ({"Addr": time} if "[m" in name else {})
        return event(name, time, 0, "cpu_instant_event", **args) | {"ph": "i"}

    return trace(
        [
            *(
                event(name, 10 * n, 9)
                for n, name in enumerate(["aten::rand", "aten::ones", "aten::mm", "aten::add"])
            ),
            instant("[memory]", 1, 500, 500, 500, 1, device=1),
            instant("[memory]", 2, 1, 1, 0, 0),
            instant("[memory]", 11, 100, 100, reserved, device_type),
            instant("[OutOfMemory]", 21, 40, 100, reserved, device_type),
            instant("[memory]", 31, 5, 105, reserved, device_type),
        ]
    )


@pytest.mark.parametrize(("reserved", "reason"), [(110, "room"), (160, "unused")])
def test_a_failure_leads_the_summary_of_a_trace(told, cli, saved, reserved, reason):
    oom, text = told(failing_trace(reserved))
    sizes = {"requested": 40, "live": 100, "reserved": reserved, "unused": reserved - 100}
    assert oom == {"reason": reason, "failures": 1} | {key: size * MIB for key, size in sizes.items()}
    assert "It failed in aten::mm" in text and ("aten::ones held the most" in text) == (reason == "room")
    for metric, live in (("live-device-memory", 100), ("live-memory", 1)):
        asked = "--metric", metric, "--at", "oom", "--format", "json"
        assert cli("top", saved(failing_trace(reserved)), *asked).json["total"] == live * MIB


def test_the_host_reserves_nothing(told):
    _, text = told(failing_trace(reserved=0, device_type=0))
    assert "Out of host memory: no room" in text and "It failed in aten::mm. " in text


@pytest.mark.parametrize("metric", ["host", "live-memory", "live-device-memory"])
@pytest.mark.parametrize("device_type", [0, 1])
def test_a_failure_leads_whatever_the_metric(cli, saved, metric, device_type):
    path = saved(failing_trace(device_type=device_type))
    answer = cli("summary", path, "--metric", metric, "--format", "json").json
    assert answer["findings"][0]["kind"] == "oom" and answer["memory"]["oom"]["requested"] == 40 * MIB
