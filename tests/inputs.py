"""Seeded inputs of the sizes that the benchmarks need."""

import random
from itertools import count

_VERBS = "load read parse build scan merge split encode decode update apply fetch store"
_NOUNS = (
    "token batch layer cache index graph tensor shard queue block state config buffer stream vector weight sample"
)
_WORDS = _VERBS.split() + _NOUNS.split()


def _names(generator, number, words):
    names = set()
    while len(names) < number:
        names.add("_".join(generator.choices(_WORDS, k=words)) + str(generator.randrange(100)))
    return sorted(names)


def write_stacks(file, nodes=1_000_000, names=25_000, deepest=200):
    """Collapsed stacks: about 245 MB for a million tree nodes. One name in 100 is a decorator's wrapper."""
    generator = random.Random(1)
    pool = _names(generator, names - 1, 2) + ["wrapper"] * (names // 100)
    stack, made = [], 0
    while made < nodes:
        del stack[
            generator.randrange(1, len(stack) + 1) if stack and generator.random() < 0.0215 else len(stack) :
        ]
        del stack[max(len(stack) - generator.randint(1, 7), 1) :]
        added = generator.choices(pool, k=min(generator.randint(1, 9), deepest - len(stack)))
        stack += added
        made += len(added)
        file.write(f"{';'.join(stack)} {generator.randint(1, 100)}\n")


def write_names(file, names=200_000):
    generator = random.Random(2)
    for name in _names(generator, names, 3):
        place = f"{generator.choice(_WORDS)}/{generator.choice(_WORDS)}.py:{generator.randint(1, 999)}"
        file.write(f"main;{name} ({place}) {generator.randint(1, 1000)}\n")


_EVENT = """  {{
    "ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {},
    "ts": {:.3f}, "dur": {:.3f},
    "args": {{
      {}
    }}
  }},
"""
_FLOW = """  {{
    "ph": "{}", "id": {}, "pid": {}, "tid": {}, "ts": {:.3f},
    "cat": "ac2g", "name": "ac2g"{}
  }},
"""
_KERNEL_ARGS = (
    '"External id": {0}, "queued": 0, "device": 0, "context": 1,\n      "stream": 7, "correlation": {1},\n'
    '      "registers per thread": 32, "shared memory": 0, "blocks per SM": 1.185185, "warps per SM": 4.740741,\n'
    '      "grid": [128, 1, 1], "block": [128, 1, 1], "est. achieved occupancy %": 7'
)
_OPERATORS = [
    ("aten::linear", "aten::addmm", "ampere_sgemm_128x64_tn"),
    ("aten::matmul", "aten::bmm", "ampere_sgemm_128x128_nn"),
    (
        "aten::relu",
        "aten::clamp_min",
        "void at::native::vectorized_elementwise_kernel<4, ClampFunctor<float> >(int)",
    ),
    ("aten::layer_norm", "aten::native_layer_norm", "void at::native::vectorized_layer_norm_kernel<float>(int)"),
    ("aten::softmax", "aten::_softmax", "void (anonymous namespace)::softmax_warp_forward<float, 9>(float*)"),
]


def write_trace(file, size):
    """A GPU training trace of `size` bytes, laid out as Kineto writes one."""
    generator, ids = random.Random(3), count(1)
    now = device_now = 7_332_355_309_000.0
    file.write('{\n  "schemaVersion": 1,\n  "traceEvents": [\n')

    def operator(category, name, start, length):
        number = next(ids)
        args = f'"External id": {number}, "Record function id": 0, "Sequence number": {number}, "Ev Idx": {number}'
        file.write(_EVENT.format(category, name, 4100, 4100, start, length, args))
        return number

    for step in count(1):
        step_start = now
        for layer in range(48):
            layer_start = now = now + 1
            for outer, inner, kernel in _OPERATORS * 2:
                length = 30 + 20 * generator.random()
                operator("cpu_op", outer, now + 1, length)
                for offset, helper in ((2, "aten::view"), (5, "aten::empty"), (8, "aten::as_strided")):
                    operator("cpu_op", helper, now + offset, 1 + generator.random())
                external, link = operator("cpu_op", inner, now + 12, length - 13), next(ids)
                args = f'"External id": {external}, "cbid": 211, "correlation": {link}'
                file.write(_EVENT.format("cuda_runtime", "cudaLaunchKernel", 4100, 4100, now + 15, 6, args))
                file.write(_FLOW.format("s", link, 4100, 4100, now + 15, ""))
                device_now, busy = max(device_now, now + 25), 10 + 30 * generator.random()
                file.write(
                    _EVENT.format("kernel", kernel, 0, 7, device_now, busy, _KERNEL_ARGS.format(external, link))
                )
                file.write(_FLOW.format("f", link, 0, 7, device_now, ', "bp": "e"'))
                now, device_now = now + length + 2, device_now + busy + 1
            operator("user_annotation", f"layer_{layer}", layer_start, now - layer_start)
        operator("user_annotation", f"ProfilerStep#{step}", step_start, now - step_start + 1)
        now += 5
        if file.tell() >= size:
            break
    file.write('  {"ph": "i", "s": "g", "name": "Record Window End", "pid": "", "tid": "", "ts": 0}\n  ]\n}\n')
