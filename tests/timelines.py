"""Small traces with round times, for the timeline. A unit is a millisecond."""

from itertools import count

from support import event, trace

_LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def call(name, start, length, cat="cpu_op", pid=1, tid=1, **args):
    return event(name, round(start * 1000), round(length * 1000), cat, pid, tid, **args)


def launch(ids, start, kernel, begins, length, device=0, stream=7):
    link = next(ids)
    return [
        call("cudaLaunchKernel", start, 4, "cuda_runtime", correlation=link),
        call(kernel, begins, length, "kernel", device, stream, correlation=link),
    ]


def training():
    """Three steps of 110 ms. Each loads a batch, for 30, 50 and 20 ms, then runs a product and 20 tiny sums."""
    events, ids = [], count(1)
    for number, loading in enumerate((30, 50, 20)):
        start, loaded = 110 * number, 110 * number + loading
        events += [
            call(f"ProfilerStep#{number + 1}", start, 110, "user_annotation"),
            call(_LOADER, start, loading, "user_annotation"),
            call("model.py(10): forward", loaded, 40, "python_function"),
            call("util.py(3): wrapper", loaded + 1, 22, "python_function"),
            call("aten::mm", loaded + 2, 10 + 5 * number, **{"Input Dims": [[32, 64], [64, 8]]}),
            *launch(ids, loaded + 3, "gemm", loaded + 5, 105 - loading),
            *(call("aten::add", loaded + 25 + n / 2, 0.25) for n in range(20)),
            call("autograd::engine::evaluate_function: MmBackward0", loaded + 41, 15, tid=2),
        ]
    return trace(events)


def ranks():
    """Three ranks whose clocks differ. Rank 1 loads for longer, so it comes 40 ms late to each collective."""
    files = []
    for rank, (clock, early) in enumerate([(0, 0), (5000, 0), (900, 20)]):
        events, ids, loading = [], count(1), 60 if rank == 1 else 20
        for number in range(3):
            start, before = clock + 100 * number, 0 if number else early
            events += [
                call(f"ProfilerStep#{number + 1}", start - before, 100 + before, "user_annotation"),
                call("load_batch", start, loading, "user_annotation"),
                *launch(ids, start + loading, "gemm", start + loading + 1, 9),
                *launch(
                    ids, start + loading + 5, "ncclDevKernel_AllReduce", start + loading + 10, 85 - loading, 0, 9
                ),
            ]
        files.append(trace(events, distributedInfo={"rank": rank, "world_size": 3}))
    return files


_IDS = count(1)
TWO_DEVICES = trace(
    [
        call("forward", 0, 100, "user_annotation"),
        *launch(_IDS, 5, "first_half", 10, 60, device=0),
        *launch(_IDS, 72, "second_half", 75, 25, device=1),
    ]
)


def selected(screen):
    """The first detail line, without the note at its right."""
    return screen.lines[-3].split("    ")[0]


def ruler(screen):
    return screen.line_with(" wide ")


def lanes(screen):
    """The labels beside the lanes, at 80 columns."""
    labels = (line[:13].strip() for line in screen.lines[screen.lines.index(ruler(screen)) + 1 : -3])
    return [label for label in labels if label and label[0] not in "↑↓"]
