"""A small caching allocator that writes snapshots as PyTorch does, and knows each of its states."""

import pickle
from collections import Counter

MIB = 1 << 20
SEGMENT = 20 * MIB
TORCH = "/srv/env/lib/python3.12/site-packages/torch/"
_FRAMES = {}


def frames(stack):
    """From `main train.py:9 > step train.py:4`. A step without a place is a C++ frame."""
    entries = []
    for step in filter(None, stack.split(" > ")):
        name, _, place = step.rpartition(" ") if step[-1].isdigit() and ":" in step else (step, "", "??:0")
        file, line = place.rsplit(":", 1)
        file = file.replace("torch/", TORCH) if file.startswith(("torch/", "?")) else f"/srv/app/{file}"
        entries.append(_FRAMES.setdefault(step, {"name": name, "filename": file, "line": int(line)}))
    return entries[::-1]


class Allocator:
    """Best fit in segments. `states` has, after each event, the live bytes by stack and the reserved bytes."""

    def __init__(self, capacity=1 << 40, device=0, is_expandable=False):
        self.capacity, self.device, self.is_expandable = capacity, device, is_expandable
        self.segments, self.blocks, self.pending = {}, {}, set()  # sizes and (size, stack), by address
        self.events, self.states = [], [(Counter(), 0)]
        self._next_address = 0x7F0000000000

    @property
    def reserved(self):
        return sum(self.segments.values())

    def _note(self, action, address, size, stack, **more):
        event = {"action": action, "addr": address, "size": size, "stream": 0, "frames": frames(stack)}
        self.events.append(event | {"time_us": 1_700_000_000_000_000 + 1000 * len(self.events)} | more)
        held = Counter()
        for size, stack in self.blocks.values():
            held[stack] += size
        self.states.append((held, self.reserved))

    def _layout(self, segment):
        """Its blocks in order, as (address, size, is free)."""
        at, end = segment, segment + self.segments[segment]
        for address in sorted(each for each in self.blocks if segment <= each < end):
            if address > at:
                yield at, address - at, True
            at = address + -(-self.blocks[address][0] // 512) * 512
            yield address, at - address, False
        if at < end:
            yield at, end - at, True

    def gaps(self):
        return [(size, at) for each in self.segments for at, size, is_free in self._layout(each) if is_free]

    def _fit(self, size):
        return min((gap for gap in self.gaps() if gap[0] >= size), default=(0, None))[1]

    def _reserve(self, size, stack):
        address, self._next_address = self._next_address, self._next_address + size
        before = next((at for at, length in self.segments.items() if at + length == address), None)
        start = before if self.is_expandable and before else address
        self.segments[start] = self.segments.get(start, 0) + size
        self._note("segment_map" if self.is_expandable else "segment_alloc", address, size, stack)

    def alloc(self, size, stack):
        """The address, or None if memory ran out."""
        if self._fit(size) is None:
            wanted = max(-(-size // (2 * MIB)) * 2 * MIB, SEGMENT)
            if self.reserved + wanted > self.capacity:
                self.empty_cache()
            if self.reserved + wanted > self.capacity:
                self._note("oom", 0, size, stack, device_free=self.capacity - self.reserved)
                del self.events[-1]["addr"]
                return None
            self._reserve(wanted, stack)
        address = self._fit(size)
        self.blocks[address] = size, stack
        self._note("alloc", address, size, stack)
        return address

    def free(self, address, completes=True, stack="main train.py:99"):
        size, own = self.blocks[address]
        self._note("free_requested", address, size, stack or own)
        self.pending.add(address)
        if completes:
            self.pending.remove(address)
            del self.blocks[address]
            self._note("free_completed", address, size, stack or own)

    def empty_cache(self):
        for segment in [each for each in self.segments if all(free for _, _, free in self._layout(each))]:
            size = self.segments.pop(segment)
            self._note("segment_unmap" if self.is_expandable else "segment_free", segment, size, "")

    def _block(self, address, size, is_free):
        requested, stack = (size, "") if is_free else self.blocks[address]
        state = "active_pending_free" if address in self.pending else "active_allocated"
        block = {"address": address, "size": size, "requested_size": requested, "frames": frames(stack)}
        return block | {"state": "inactive" if is_free else state}

    def final_segments(self):
        common = {"device": self.device, "stream": 0, "segment_type": "large", "segment_pool_id": (0, 0)}
        return [
            common
            | {"address": at, "total_size": size, "is_expandable": self.is_expandable}
            | {"blocks": [self._block(*each) for each in self._layout(at)]}
            for at, size in self.segments.items()
        ]


def snapshot(*allocators, kept=None):
    """`kept` is the length of the ring buffer."""
    traces = [[] for _ in range(max(each.device for each in allocators) + 1)]
    for each in allocators:
        traces[each.device] = each.events[-kept:] if kept else each.events
    return {
        "segments": [segment for each in allocators for segment in each.final_segments()],
        "device_traces": traces,
    }


def dumped(*allocators, kept=None):
    return pickle.dumps(snapshot(*allocators, kept=kept))


MODULE = "_call_impl torch/nn/modules/module.py:1750"
BUILD = "main train.py:10 > __init__ model.py:8"
FORWARD = f"main train.py:21 > {MODULE} > forward model.py"
BACKWARD = "torch::autograd::Engine::thread_main() > torch::autograd::generated::MmBackward0::apply(list&&)"


def training(steps=12, layers=6, activation=8 * MIB, leak=0, **options):
    """A loop that stops when memory runs out. With `leak`, each step keeps so many bytes."""
    gpu = Allocator(**options)
    for _ in range(layers):
        gpu.alloc(10 * MIB, BUILD)
    for _ in range(steps):
        wanted = [(MIB, "main train.py:20"), (activation, f"{FORWARD}:30")]
        wanted += [(activation, f"{FORWARD}:{line}") for _ in range(layers) for line in (32, 33)]
        wanted += [(leak, "main train.py:24 > remember metrics.py:7")] if leak else []
        wanted += [(10 * MIB, BACKWARD)] * layers
        taken = []
        for size, stack in wanted:
            if (address := gpu.alloc(size, stack)) is None:
                return gpu
            if "remember" not in stack:
                taken.append(address)
        for address in taken:
            gpu.free(address)
    return gpu


def leaking(**options):
    return training(steps=40, leak=20 * MIB, capacity=600 * MIB, **options)


def fragmented(asks=16 * MIB):
    """Half of every segment is free."""
    gpu = Allocator(capacity=10 * SEGMENT)
    halves = [gpu.alloc(SEGMENT // 2, f"{BUILD} > load model.py:{n % 2 + 3}") for n in range(20)]
    for address in halves[::2]:
        gpu.free(address)
    gpu.alloc(asks, "main train.py:40")
    return gpu
