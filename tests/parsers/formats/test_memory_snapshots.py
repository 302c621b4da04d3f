import gzip
import pickle
import random
from collections import Counter

import pytest
from allocator import BACKWARD, MIB, Allocator, dumped, frames, snapshot, training
from profwalk.analysis.export import as_json
from profwalk.analysis.memory.allocator import room_in
from profwalk.parsers import ProfileError
from support import numbers, one, paths, read

EARLIER = "[allocated before the history]"
STACKS = [f"main train.py:{line} > f{line % 3} model.py:{line}" for line in range(1, 7)]


def random_job(seed):
    """An allocator, and the largest free block in each of its states that ends a call."""
    generator = random.Random(seed)
    gpu, largest_free = Allocator(capacity=160 * MIB, is_expandable=seed % 2), {}
    for _ in range(120):
        choice, live = generator.random(), sorted(gpu.blocks.keys() - gpu.pending)
        if choice < 0.55 or not live:
            gpu.alloc(generator.choice([100, 3 * MIB + 1, 9 * MIB, 30 * MIB]), generator.choice(STACKS))
        elif choice < 0.95:
            gpu.free(generator.choice(live), completes=generator.random() < 0.95)
        else:
            gpu.empty_cache()
        largest_free[len(gpu.events)] = max(gpu.gaps(), default=(0,))[0]
    return gpu, largest_free


def held_by_line(history, state):
    held = Counter()
    for node, size in enumerate(history.held(state)):
        held[history.stacks.frame_at(node).line] += size
    return +held


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kept", [None, 100, 1])
def test_every_state_is_that_of_the_allocator(seed, kept):
    gpu, largest_free = random_job(seed)
    profile = one(dumped(gpu, kept=kept))
    history, lost = profile.memory, len(gpu.events) - (kept or len(gpu.events))
    states = [*gpu.states[lost:], gpu.states[-1]]
    assert history.live.tolist() == [sum(held.values()) for held, _ in states]
    assert history.reserved.tolist() == [reserved for _, reserved in states]
    assert profile.meta["memory"]["peak"] == sum(paths(profile.tree, "self_device_memory").values())
    assert not profile.warnings
    for state, (held, _) in enumerate(states):
        truth = Counter({int(stack.rpartition(":")[2]): size for stack, size in held.items()})
        found = held_by_line(history, state)
        if kept and state < len(states) - 1:  # A block that is older than the history, and freed, has no stack.
            assert found.keys() - {None} <= truth.keys() and not found - truth - Counter({None: 1 << 40})
        else:
            assert found == truth
        if state + lost in largest_free:
            assert room_in(history, state).largest_free == largest_free[state + lost]


@pytest.mark.parametrize(("frees_from", "holder"), [("main train.py:99", EARLIER), (None, "old")])
def test_a_block_from_before_the_history_is_never_charged_to_the_code_that_frees_it(frees_from, holder):
    gpu = Allocator()
    old = gpu.alloc(9 * MIB, "old train.py:1")
    gpu.free(gpu.alloc(MIB, "new train.py:2"), stack=frees_from)
    gpu.free(old, stack=frees_from)
    assert {frame.name for frame in one(dumped(gpu, kept=5)).rows.frames} == {holder, "new"}


NOISE = "c10::cuda::CUDACachingAllocator::Native::allocate(unsigned long) > torch::unwind::unwind()"
OPERATORS = "at::_ops::add_Tensor::call(at::Tensor const&) > at::_ops::empty_memory_format::call(long)"


@pytest.mark.parametrize(
    ("stack", "shown"),
    [
        (
            f"_start > pymain_main > main train.py:3 > cfunction_call > {OPERATORS} > {NOISE}",
            ["main", "aten::add"],
        ),
        (f"main train.py:3 > {OPERATORS} > hook train.py:9 > {NOISE}", ["main", "hook"]),
        (f"start_thread > {BACKWARD} > {OPERATORS} > {NOISE}", ["[backward pass]", "MmBackward0", "aten::add"]),
        (f"_start > main > Server::run() > {OPERATORS} > {NOISE}", ["main", "Server::run()", "aten::add"]),
        (NOISE, ["[no stack]"]),
    ],
)
def test_of_the_native_frames_only_the_work_is_kept(stack, shown):
    gpu = Allocator()
    gpu.alloc(MIB, stack)
    tree = one(dumped(gpu)).tree
    assert [tree.frame_at(node).name for node in range(len(tree))] == shown


def test_each_device_is_a_run_on_one_clock():
    first, third = training(steps=1), training(steps=1, layers=2, device=2)
    for event in third.events:
        event["time_us"] += 5000
    profiles = read(dumped(first, third))
    assert [(each.meta["device"], each.meta["memory"]["end"]) for each in profiles] == [
        ("GPU 0", 60 * MIB),
        ("GPU 2", 20 * MIB),
    ]
    assert profiles[1].memory.time[1] - profiles[0].memory.time[1] == 5_000_000


def test_the_layout_of_torch_2_0_and_bare_segments():
    history = [{"addr": 4096, "real_size": 700, "frames": frames("old train.py:1")}]
    blocks = [
        {"size": 1024, "state": "inactive", "history": history},
        {"size": 1024, "state": "active_allocated", "history": history},
    ]
    segments = [{"device": 0, "address": 4096, "total_size": 2048, "segment_type": "small", "blocks": blocks}]
    for document in (segments, {"segments": segments, "device_traces": [[]]}):
        profile = one(pickle.dumps(document))
        assert profile.meta["memory"] == {"peak": 700, "end": 700, "reserved": 2048, "start": 700}
        assert [frame.name for frame in profile.rows.frames] == ["old"] and "no history" in profile.meta["note"]


def test_what_is_odd_gets_a_warning():
    gpu = Allocator()
    address = gpu.alloc(MIB, "")
    gpu.events.append({"action": "defragment"})
    del gpu.blocks[address]
    profile = one(dumped(gpu))
    assert [warning[:20] for warning in profile.warnings] == [
        "Blocks that are gone",
        "Events of an unknown",
        "The snapshot has no ",
    ]
    assert profile.meta["memory"]["end"] == 0


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_any_protocol_packed_and_exported(protocol):
    gpu = training()
    profiles = read(gzip.compress(pickle.dumps(snapshot(gpu), protocol)))
    digest = "".join(as_json(profiles))
    assert numbers(read(digest)) == numbers(read(dumped(gpu))) and len(digest) < 5000
    assert one(digest).meta["memory"] == profiles[0].meta["memory"]


def test_a_snapshot_that_names_a_class_is_refused_and_nothing_runs(tmp_path):
    class Opens:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    with pytest.raises(ProfileError, match=r"names the class or function '_?io\.open'"):
        read(pickle.dumps(snapshot(training(steps=1)) | {"more": Opens()}))
    assert not list(tmp_path.iterdir())


def test_one_list_referred_to_over_and_over_is_refused():
    document = snapshot(training(steps=1))
    with pytest.raises(ProfileError, match="damaged"):
        read(pickle.dumps(document | {"device_traces": document["device_traces"] * 1000}))


def test_an_empty_snapshot_says_what_to_record():
    with pytest.raises(ProfileError, match="_record_memory_history"):
        read(pickle.dumps({"segments": [], "device_traces": [[], []]}))


def test_any_value_in_any_place_is_read_or_refused(cli, saved):
    generator, original = random.Random(0), dumped(training(steps=2, layers=2, capacity=70 * MIB))
    for _ in range(150):
        document = holder = pickle.loads(original)
        while True:
            key = generator.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not holder[key] or not isinstance(holder[key], (dict, list)) or generator.random() < 0.1:
                break
            holder = holder[key]
        holder[key] = generator.choice([None, -1, 0, 1 << 55, 1 << 70, 1.5, "oom", [], {}, [[]], document])
        assert cli("summary", saved(pickle.dumps(document), "damaged.pickle")).status in (0, 1)
