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
