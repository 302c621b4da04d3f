"""Measures what a new range costs, and what an event weighs, on a training trace that is built in memory.

Prints rows for the table of docs/performance.md.
"""

import argparse
import random
import statistics
import time
import tracemalloc
from dataclasses import replace

import numpy as np
from profwalk.analysis.trace.steps import StepList
from profwalk.analysis.trace.windows import windowed
from profwalk.model.aggregate import aggregate
from profwalk.model.arrays import appended
from profwalk.model.events import NO_STEPS, Events, Role, Thread
from profwalk.model.frames import DEVICE, THREAD, Frame, Interned
from profwalk.model.profile import Profile
from profwalk.model.steps import steps_of
from profwalk.model.window import Window

LAYERS = 200
THREADS = [
    Thread(Frame("main", kind=THREAD), "1"),
    Thread(Frame("autograd", kind=THREAD), "1"),
    Thread(Frame("stream 7", kind=THREAD), "0", device="0"),
]


def _one_step(frames):
    """By thread, rows of start, end, frame, role, and the parent or launch as a thread and a place on it."""
    rng, rows, clock = random.Random(0), [[], [], []], 0

    def call(thread, parent, name, role, callees):
        nonlocal clock
        row, place = [clock, 0, frames[Frame(name)], role, thread, parent], len(rows[thread])
        rows[thread].append(row)
        clock += rng.randint(500, 3000)
        for callee in callees:
            call(thread, place, *callee)
        if role == Role.LAUNCH:
            start = max([clock, *(kernel[1] for kernel in rows[2][-1:])])
            kernel = frames[Frame(f"kernel_{rng.randrange(60)}", kind=DEVICE)]
            rows[2].append([start, start + rng.randint(500, 9000), kernel, Role.KERNEL, thread, place])
        row[1] = clock

    def operators():
        launch = ("cudaLaunchKernel", Role.LAUNCH, [])
        inner = [("aten::empty", Role.OPERATOR, []), ("aten::copy_", Role.OPERATOR, [launch]), launch]
        return [(f"aten::op_{number}", Role.OPERATOR, inner) for number in rng.sample(range(80), 4)]

    layers = [(f"Layer_{n}", Role.PYTHON, [("forward", Role.PYTHON, operators())]) for n in range(LAYERS)]
    call(0, -1, "ProfilerStep*", Role.ANNOTATION, layers)
    for number in range(LAYERS):
        call(1, -1, f"Backward_{number % 40}", Role.OPERATOR, operators())
    rows[0][0][1] = max(clock, rows[2][-1][1])
    return [np.array(own) for own in rows]


def training_events(count):
    """At least `count` events: steps of about 12,000, on two threads and a stream. The middle step is slow."""
    frames = Interned()
    step = _one_step(frames)
    sizes = np.array([len(rows) for rows in step])
    repeats = -(-count // sizes.sum())
    pace = np.random.default_rng(0).uniform(1, 1.05, (repeats, 1))
    pace[repeats // 2] = 3
    offset = np.cumsum(appended(0, np.ceil(pace[:-1] * step[0][0, 1]))).astype(np.int64)[:, None]
    first, repeat = (np.cumsum(sizes) - sizes) * repeats, np.arange(repeats)[:, None]

    def column(values, dtype):
        parts = [np.broadcast_to(values(rows), (repeats, len(rows))).astype(dtype).ravel() for rows in step]
        return np.concatenate(parts)

    start, end = (
        column(lambda rows, n=n: offset + (rows[:, n] * pace).astype(np.int64), np.int64) for n in (0, 1)
    )
    frame, role = column(lambda rows: rows[:, 2], np.int32), column(lambda rows: rows[:, 3], np.int8)
    above = column(
        lambda rows: np.where(rows[:, 5] < 0, -1, first[rows[:, 4]] + repeat * sizes[rows[:, 4]] + rows[:, 5]),
        np.int32,
    )
    parent, launcher = np.where(role < Role.KERNEL, above, -1), np.where(role < Role.KERNEL, -1, above)
    thread = np.repeat(np.arange(len(THREADS), dtype=np.int32), sizes * repeats)
    events = Events(list(frames), THREADS, thread, start, end, parent, frame, role, launcher, NO_STEPS, 0)
    return replace(events, steps=steps_of(events, np.flatnonzero(role == Role.ANNOTATION)))


def cpu_seconds(work, tries=5):
    times = []
    for _ in range(tries):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    count = parser.parse_args().events

    tracemalloc.start()
    events = training_events(count)
    whole = aggregate(events)
    profile = whole.onto(Profile("chrome-trace", whole.rows, events=events))
    steps, length = StepList(events), events.span.end
    for window in (steps.window(0), Window(1, length)):  # These fill what is cached for later ranges.
        windowed(profile, window)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()

    print(f"| Of {len(events):,} events in {len(steps):,} steps | measured |\n|---|---|")
    print(f"| Kept for an event | {kept / len(events):.1f} bytes |")
    middle = length // 3
    work = {
        "A range of 98%": lambda: windowed(profile, Window(length // 100, length - length // 100)),
        "A range of 10%": lambda: windowed(profile, Window(middle, middle + length // 10)),
        "A range of 1 ms": lambda: windowed(profile, Window(middle, middle + 1_000_000)),
        "One step": lambda: windowed(profile, steps.window(len(steps) // 3)),
        "The slow step and its causes": lambda: StepList(events).causes(len(steps) // 2),
    }
    for name, run in work.items():
        print(f"| {name} | {cpu_seconds(run) * 1000:,.0f} ms |", flush=True)


if __name__ == "__main__":
    main()
