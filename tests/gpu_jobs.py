"""Writes the trace of an imagined PyTorch job, event by event. Times are microseconds."""

import json
from contextlib import contextmanager

from profwalk.analysis.trace.device.verdict import verdicts
from profwalk.parsers.loading import read_input

MAIN, AUTOGRAD = 1, 2
NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


def timed(source):
    """A profile with its events."""
    return read_input(source, keep_events=True)[0]


def span(name, category, start, length, process=100, thread=MAIN, **args):
    times = {"ph": "X", "ts": start, "dur": length}
    return {"name": name, "cat": category, "pid": process, "tid": thread, "args": args, **times}


def profile_of(events, **header):
    return timed(json.dumps({**header, "traceEvents": events}).encode())


class Job:
    """A host clock that calls move on, and a device that works through its queue."""

    def __init__(self, now=1000):
        self.events, self.now, self.free, self.thread = [], now, now, MAIN

    @contextmanager
    def call(self, name, category="user_annotation", **args):
        event = span(name, category, self.now, 0, thread=self.thread, **args)
        self.events.append(event)
        self.now += 1
        yield
        self.now += 1
        event["dur"] = self.now - event["ts"]

    def function(self, name, file="train.py"):
        return self.call(f"{file}(7): {name}", "python_function")

    def operator(self, name, **args):
        return self.call(name, "cpu_op", **args)

    def module(self, name):
        return self.call(f"nn.Module: {name}", "python_function")

    def steps(self, count=4):
        for number in range(count):
            with self.call(f"ProfilerStep#{number}"):
                yield number

    @contextmanager
    def backward(self, sequence, name="MmBackward0"):
        self.thread = AUTOGRAD
        args = {"Sequence number": sequence, "Fwd thread id": 1} if sequence else {}
        with self.operator(f"autograd::engine::evaluate_function: {name}", **args), self.operator(name, **args):
            yield
        self.thread = MAIN

    def work(self, length):
        self.now += length

    def runtime(self, name, length, **args):
        self.events.append(span(name, "cuda_runtime", self.now, length, thread=self.thread, **args))
        self.now += length

    def launch(self, length, name="gemm", category="kernel", call="cudaLaunchKernel", device=0, **args):
        correlation = len(self.events) + 1
        self.runtime(call, 5, correlation=correlation)
        start = max(self.now + 2, self.free + 1)
        self.events.append(span(name, category, start, length, device, 7, correlation=correlation, **args))
        self.free = start + length

    def kernel(self, length, name="gemm", operator="aten::mm", **args):
        with self.operator(operator, **args):
            self.work(10)
            self.launch(length, name)

    def copy(self, length, name="Memcpy HtoD (Pageable -> Device)", size=1000):
        with self.operator("aten::to"), self.operator("aten::copy_"):
            self.launch(length, name, "gpu_memcpy", "cudaMemcpyAsync", bytes=size)

    def wait(self, name="cudaStreamSynchronize"):
        self.runtime(name, max(self.free - self.now, 0) + 3)

    def item(self):
        with self.operator("aten::item"), self.operator("aten::_local_scalar_dense"):
            self.launch(2, "Memcpy DtoH (Device -> Pinned)", "gpu_memcpy", "cudaMemcpyAsync")
            self.wait()

    def profile(self, **header):
        return profile_of(self.events, **header)


def verdict(events, window=None):
    """Of the busiest device."""
    return verdicts(events, window)[0]
