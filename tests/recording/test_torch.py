"""`run --with torch`, with the torch of $PROFWALK_TORCH_PYTHON or else of this Python."""

import json
import os
import signal
import sys
from importlib.util import find_spec

import pytest
from programs import finished, has_recorder_frames, profwalk, recording, saved_files, started
from support import PROFWALK, one, rows

PYTHON = os.environ.get("PROFWALK_TORCH_PYTHON") or (find_spec("torch") and sys.executable)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not PYTHON, reason="no torch: set PROFWALK_TORCH_PYTHON to a Python that has it"),
]

TRAIN = """\
import os, sys, time, torch
torch.set_num_threads(1)
model = torch.nn.Linear(32, 8)
if "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(model)
class Wrapped(torch.optim.SGD):
    def step(self):
        super().step()
weight, bias = model.parameters()
optimizers = [torch.optim.SGD([bias], lr=0.1), Wrapped([weight], lr=0.1)][::-1]
def log():
    time.sleep(0.01)
def train_step():
    model(torch.ones(4, 32)).sum().backward()
    for optimizer in optimizers:
        optimizer.step()
    log()
for _ in range(int(sys.argv[1])):
    train_step()
print("trained")
"""


def steps_of(path):
    names = [event["name"] for event in json.loads(path.read_text())["traceEvents"]]
    return [int(name.partition("#")[2]) for name in names if name.startswith("ProfilerStep#")]


@pytest.fixture
def train(saved):
    return saved(TRAIN, "code/train.py")


def test_whole_steps_with_stacks_and_shapes_until_ctrl_c(train, tmp_path):
    with started([*PROFWALK, "run", "--with", "torch", PYTHON, train, 10**9], tmp_path) as process:
        assert any("the steps are recorded" in line for line in iter(process.stderr.readline, ""))
        os.killpg(process.pid, signal.SIGINT)
        result = finished(process)
    (path,) = tmp_path.glob("train.py-*.pt.trace.json")
    profile = one(path)
    assert steps_of(path) == [3, 4, 5, 6, 7] and result.stdout
    assert [rows(profile)[name]["calls"] for name in ("train_step", "log", "aten::addmm")] == [5, 5, 5]
    assert profile.tree.values["self"].min() >= 0 and not has_recorder_frames(profile)
    assert ("log", str(train)) in [frame[:2] for frame in profile.rows.frames]
    assert any("[4, 32]" in frame.detail for frame in profile.by_shape.rows.frames)


def test_a_short_program_gives_the_steps_that_it_had(train, tmp_path):
    result = profwalk(tmp_path, "run", "--with", "torch", "--warmup", 2, PYTHON, train, 4)
    assert result.returncode == 0 and result.stdout.startswith("trained\n")
    assert steps_of(*saved_files(result, tmp_path)) == [2, 3]
    assert rows(recording(result, tmp_path))["log"]["calls"] == 2


def test_a_program_that_ends_within_the_warm_up(train, tmp_path):
    result = profwalk(tmp_path, "run", "--with", "torch", PYTHON, train, 3)
    assert result.returncode == 1 and "--warmup" in result.stderr and "trained" in result.stdout


def test_torchrun_gives_a_file_for_each_rank(train, tmp_path):
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    torchrun = [PYTHON, "-m", "torch.distributed.run", "--nproc-per-node=2", *rendezvous, train, 9]
    options = ["--with", "torch", "--active", 2, "-o", "ddp.json"]
    result = profwalk(tmp_path, "run", *options, "--", *torchrun, GLOO_SOCKET_IFNAME="lo")
    files = saved_files(result, tmp_path)
    assert result.returncode == 0 and [path.name for path in files] == ["ddp.rank0.json", "ddp.rank1.json"]
    for rank, path in enumerate(files):
        assert steps_of(path) == [3, 4] and one(path).meta["rank"] == rank
        assert rows(one(path))["gloo:all_reduce"]["calls"] == 2


# torch takes seconds to import, so each way of profiling gets a fork, whose RANK names its recording.
PROFILES_ITSELF = """\
import cProfile, json, os, threading, torch
from torch.profiler import profile, schedule
torch.set_num_threads(1)
model = torch.nn.Linear(32, 8)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
def train(steps, then=lambda: None):
    for _ in range(steps):
        model(torch.ones(4, 32)).sum().backward()
        optimizer.step()
        then()
def products(events):
    return sum(event.name == "aten::addmm" for event in events)
def scheduled(**when):
    found = []
    def keep(profiler):
        found.append(products(profiler.events()))
    with profile(schedule=schedule(warmup=1, active=2, **when), on_trace_ready=keep, with_stack=True) as profiler:
        train(20, profiler.step)
    return found
def around(before, make=profile, events=lambda profiler: profiler.events()):
    train(before)
    with make() as profiler:
        train(1)
    train(10)
    return products(events(profiler))
def calls(profiler):
    return [each.callcount for each in profiler.getstats() if getattr(each.code, "co_name", "") == "backward"]
def on_a_thread():
    found = []
    def look():
        with profile() as profiler:
            model(torch.ones(4, 32))
        found.append(products(profiler.events()))
    train(5)
    thread = threading.Thread(target=look)
    thread.start(); thread.join()
    train(10)
    return found
WAYS = [
    lambda: scheduled(wait=1, repeat=1),
    lambda: scheduled(wait=0, repeat=2),
    lambda: scheduled(wait=2, repeat=4),
    lambda: scheduled(wait=12, repeat=1),
    lambda: around(5),
    lambda: around(12),
    lambda: around(6, torch.autograd.profiler.profile, lambda profiler: profiler.function_events),
    lambda: cprofiled(0),
    lambda: cprofiled(5),
    on_a_thread,
]
def cprofiled(before):
    train(before)
    with cProfile.Profile() as profiler:
        train(12)
    return calls(profiler)
for rank, way in enumerate(WAYS):
    if not os.fork():
        os.environ["RANK"] = str(rank)
        print(json.dumps(way()), flush=True)
        os._exit(0)
    assert os.wait()[1] == 0, rank
"""


def test_a_program_that_profiles_itself_keeps_its_own_results(saved, tmp_path):
    script = saved(PROFILES_ITSELF, "own.py")
    result = profwalk(tmp_path, "run", "--with", "torch", "-o", "out.json", "--format", "json", PYTHON, script)
    assert result.returncode == 0, result.stderr
    own = [json.loads(line) for line in result.stdout.splitlines()[:-1]]
    assert own == [[2], [2, 2], [2, 2, 2, 2], [2], 1, 1, 1, [12, 12], [12, 12], [1]]
    recorded = {int(path.name.split(".")[1][4:]): steps_of(path) for path in saved_files(result, tmp_path)}
    usual, cut = [3, 4, 5, 6, 7], [3, 4]
    after_it = {0: [6, 7, 8, 9, 10], 1: [8, 9, 10, 11, 12]}
    assert recorded == {**after_it, 3: usual, 4: cut, 5: usual, 6: [3, 4, 5], 7: usual, 8: cut, 9: cut}
    for said in ("before step 6", "left no step", "only 2 of 5 steps", "without Python's calls"):
        assert said in result.stderr


INFER = """\
import sys, torch
torch.set_num_threads(1)
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(32, 8), torch.nn.Linear(8, 8)
    def forward(self, batch):
        return self.second(self.second(self.first(batch)))
model, squash = Model(), torch.nn.Tanh()
torch.nn.Linear(2, 2)(torch.ones(2))
def predict():
    return model(squash(squash(torch.ones(4, 32))))
"""


def test_without_an_optimizer_each_call_of_the_model_is_a_step(saved, tmp_path):
    script = saved(f"{INFER}for _ in range(20): predict()", "infer.py")
    result = profwalk(tmp_path, "run", "--with", "torch", PYTHON, script)
    profile = recording(result, tmp_path)
    assert steps_of(*saved_files(result, tmp_path)) == [3, 4, 5, 6, 7] and not has_recorder_frames(profile)
    assert [rows(profile)[name]["calls"] for name in ("predict", "aten::addmm")] == [5, 15]


def test_a_model_that_is_compiled_whole_still_is(saved, tmp_path):
    compiling = "model = torch.compile(model, backend='eager', fullgraph=True)\n"
    script = saved(f"{INFER}{compiling}for _ in range(20): predict()", "infer.py")
    result = profwalk(tmp_path, "run", "--with", "torch", PYTHON, script)
    assert result.returncode == 0 and "Warning" not in result.stderr
    assert rows(recording(result, tmp_path))["aten::addmm"]["calls"] == 15


def test_calls_before_the_optimizer_is_made_are_no_steps(saved, tmp_path):
    training = "optimizer = torch.optim.SGD(model.parameters(), lr=0.1)\n"
    training += "for _ in range(20): predict(); predict().sum().backward(); optimizer.step()"
    script = saved(f"{INFER}for _ in range(4): predict()\n{training}", "train.py")
    result = profwalk(tmp_path, "run", "--with", "torch", PYTHON, script)
    assert rows(recording(result, tmp_path))["predict"]["calls"] == 10
