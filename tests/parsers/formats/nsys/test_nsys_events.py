"""What an Nsight Systems export becomes: its tree, its runs and its names."""

import json

import pytest
from nsight import FILL, GEMM, SECRET, Capture, training
from profwalk.parsers.cache.cached_file import storable_classes
from profwalk.parsers.cache.encoding import Decoder, Encoder
from profwalk.parsers.loading import read_input
from pytest import approx


@pytest.fixture
def load(tmp_path):
    return lambda capture, *statements: read_input(
        capture.save(tmp_path / "a.sqlite", *statements), keep_events=True
    )


def paths(profile, key):
    """Milliseconds, or counts, by path."""
    tree, names, found = profile.tree, [], {}
    for node in range(len(tree)):
        names[tree.depth[node] :] = [tree.frame_at(node).name]
        if (value := tree.values[key][node]) > 0:
            found[" > ".join(names)] = round(value * (1 if key.endswith(("calls", "samples")) else 1000), 6)
    return found


def test_work_hangs_under_the_range_that_launched_it(load):
    capture = Capture()
    capture.range("forward", 0, 2, is_registered=True)
    capture.kernel(GEMM, 5, 8, launched=1)
    capture.copy(9, 11)
    capture.graph(12, 20)
    (profile,) = load(capture)
    assert paths(profile, "self_device") == {
        f"forward > {GEMM}": 3,
        "cudaMemcpyAsync > Memcpy HtoD (Pageable -> Device)": 2,
        "cudaGraphLaunch > [CUDA graph 4]": 8,
    }
    assert "--cuda-graph-trace=node" in profile.meta["note"]
    details = profile.events.details
    assert details.launch_configs.table == [((512, 2, 1), (128, 1, 1), 32, 3072, None)]
    assert details.copied_bytes.value.tolist() == [4096]


def test_a_migration_has_no_launch(load):
    capture = Capture()
    capture.call("cudaFree_v3020", 0, 1)
    capture.copy(2, 5, kinds=(11, None, None))
    (profile,) = load(capture, "UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET correlationId = 0")
    assert paths(profile, "self_device") == {"stream 7 > Memcpy HtoD (Unified memory)": 3}


def test_a_call_that_is_recorded_twice_counts_once(load):
    capture = Capture()
    capture.call("cudaMalloc_v3020", 1, 2, link=capture.call("cudaMalloc", 0, 3))
    assert paths(load(capture)[0], "calls") == {"cudaMalloc": 1}


def test_processes_share_correlation_ids_and_nccl_numbers_them(load):
    capture = Capture()
    for capture.pid, capture.device, rank in ((100, 0, 1), (101, 1, 0)):
        capture.add("TARGET_INFO_CUDA_DEVICE", capture.pid, capture.device, 5 + rank)
        capture.range("NCCL", 0, None, kind=75, domain=1)
        created = f'{{"NCCL communicator ID": 9, "No. of ranks": 2, "Rank": {rank}}}'
        capture.range("ncclCommInitRank", 0, 1, domain=1, payload=created)
        capture.range("ncclAllReduce", 2, 3, domain=1, payload='{"NCCL communicator ID": 9}')
        capture.kernel("ncclDevKernel_AllReduce", 4 + rank, 9, launched=2.5)
    profiles = load(capture)
    assert [each.meta["rank"] for each in profiles] == [0, 1]
    assert [paths(each, "total_device")["ncclAllReduce"] for each in profiles] == [5, 4]
    assert [each.events.threads[-1].device for each in profiles] == ["5", "6"]
    assert profiles[0].events.details.collectives.table == [("allreduce", "9", 0)]


def backward_pass(thread_name, around="backward"):
    capture = Capture()
    capture.name_thread(200, thread_name)
    for start in (1, 1.5, 2):
        capture.kernel(FILL, start, start + 0.25)
    if around:
        capture.range(around, 3, 30)
    capture.system("pthread_cond_wait", 3.5, 29)
    for start in range(5, 25):
        capture.kernel(GEMM, start, start + 0.5, thread=200)
    return capture


@pytest.mark.parametrize("thread_name", ["pt_autograd_0", "python"])
def test_autograds_kernels_belong_to_the_range_that_waits(load, thread_name):
    (profile,) = load(backward_pass(thread_name))
    assert paths(profile, "self_device")[f"backward > {GEMM}"] == 10
    assert paths(profile, "total")["backward"] == 27


def test_a_backward_pass_outside_any_range_gets_a_name(load):
    assert paths(load(backward_pass("pt_autograd_0", ""))[0], "total_device")["[backward pass]"] == 10


def test_several_autograd_threads_keep_their_calls_but_not_their_kernels(load):
    capture = backward_pass("pt_autograd_0")
    capture.name_thread(201, "pt_autograd_1")
    capture.kernel(GEMM, 26, 28, launched=5, thread=201)
    (profile,) = load(capture)
    assert paths(profile, "total_device")["thread 100 (main) > backward"] == 12
    assert paths(profile, "calls")["thread 200 (pt_autograd_0) > cudaLaunchKernel"] == 20


def test_a_thread_that_works_beside_the_main_one_stays_apart(load):
    capture = backward_pass("python")
    for start in range(5, 25):
        capture.kernel(FILL, start + 0.6, start + 0.7)
    assert paths(load(capture)[0], "total_device")["thread 200 (python)"] == 10


def test_ranges_that_cross_or_never_end_keep_their_time(load):
    capture = Capture()
    capture.range("open", 0, None)
    capture.range("long", 1, 6)
    capture.range("crossing", 5, 8, kind=60)
    capture.range("a mark", 2, None, kind=34)
    (profile,) = load(capture)
    assert paths(profile, "self") == {
        "open": 1,
        "open > long": 4,
        "open > long > crossing": 1,
        "open > crossing": 2,
    }
    assert {frame.name: values["calls"] for frame, values in profile.rows}["crossing"] == 1


@pytest.mark.parametrize(
    ("names", "merged"),
    [
        (["Step 0 to 10", "Step 10 to 20"], ["Step * to *"]),
        (["iter7", "iter8"], ["iter*"]),
        (["IO 0", "IO 10", "IO 20"], ["IO *"]),
        (
            ["aten::mm, seq = 7, op_id = 12", "aten::mm, op_id = 13, sizes = [[2, 3]], input_op_ids = [(1,0)]"],
            ["aten::mm"],
        ),
        (["ProfilerStep#3, op_id = 1"], ["ProfilerStep*"]),
        (["layers.0.attn", "layers.1.attn"], None),
        (["/blocks.0/Conv_1", "/blocks.0/Conv_2"], None),
        (["layer 1", "layer 2", "layer 3"], None),
        (["conv1", "conv2", "3D_backbone"], None),
        (["size 128", "size 256", "size 1024"], None),
        (["conv_1", "conv_2"] * 5, None),
    ],
)
def test_only_counters_leave_a_name(load, names, merged):
    capture = Capture()
    for start, name in enumerate(names):
        capture.range(name, start, start + 1)
    assert {frame.name for frame in load(capture)[0].rows.frames} == set(merged or names)


def test_samples_hang_under_the_range_in_which_they_were_taken(load):
    capture = Capture()
    capture.range("decode", 0, 10)
    for time in (1, 2):
        capture.sample(time, "main", "0x1", "0x2", "inflate")
    capture.sample(3, "main", cycles=0)
    capture.sample(4)
    capture.sample(11, "main")
    (profile,) = load(capture)
    assert paths(profile, "self_samples") == {
        "decode > main > [libwork.so] > inflate": 2,
        "decode > [no stack]": 1,
        "main": 1,
    }
    assert paths(profile, "self") == {"decode": 10}


def test_samples_alone_are_a_profile(load):
    capture = Capture()
    capture.sample(1, "main", "work")
    (profile,) = load(capture)
    assert paths(profile, "self") == {"main > work": 1000} and profile.meta["units"] == {"self": "samples"}


def test_helper_threads_sleep_outside_the_totals(cli, tmp_path):
    capture = training()
    capture.system("sem_wait", 800, 900)
    capture.system("poll", 10, 150)  # inside cudaMalloc
    capture.system("poll", -5000, 9000, thread=300)
    capture.system("read", 0, 1000, thread=301)
    capture.system("fread", 5, 6, thread=302)
    capture.system("CUDA profiling initialization", -300, -1, table="PROFILER_OVERHEAD")
    path = capture.save(tmp_path / "a.sqlite")

    def costs(*options):
        rows = cli("top", path, "--metric", "host", "--group", "function", "--format", "json", *options).json[
            "rows"
        ]
        return {row["name"]: row["values"].get("self") for row in rows}

    awake = costs()
    assert (awake["cudaMalloc"], awake["sem_wait"], awake["fread"]) == approx((0.2, 0.1, 0.001))
    assert not [name for name in awake if name in ("poll", "read") or "profiling" in name]
    assert costs("--sleepers")["poll"] == approx(1.05)


def test_no_string_without_an_event_is_exported(cli, tmp_path):
    capture = training()
    capture.name_thread(999, SECRET)
    capture.add("DIAGNOSTIC_EVENT", 2, SECRET)
    exported = cli("export", capture.save(tmp_path / "a.sqlite")).out
    assert GEMM in exported and "never-show" not in exported


def test_a_profile_with_samples_can_be_cached(load):
    capture = training()
    capture.sample(1005, "main")
    table = storable_classes()
    encoder = Encoder(table)
    (profile,) = load(capture)
    copy = Decoder(table, encoder.arrays).decode(json.loads(json.dumps(encoder.encode(profile))))
    assert copy.events.judged == profile.events.judged and len(copy.events.samples.time) == 1
