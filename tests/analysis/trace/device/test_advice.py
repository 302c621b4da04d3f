"""The same bound has different cures, and a busy device can still waste its time."""

from contextlib import nullcontext

import pytest
from gpu_jobs import Job, span, verdict
from profwalk.tui.text import advice
from profwalk.tui.text.advice import remedy
from profwalk.tui.text.verdict import caveats, explanation, sentence
from serving import replay, served, vllm_mark

ADD = "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float> >(int)"


def judged(job):
    return verdict(job.profile().events)


def eager(job, name="gemm"):
    for _ in range(200):
        job.kernel(3, name)


def in_range(name):
    def plant(job):
        with job.call(name):
            eager(job)

    return plant


def in_generate(job):
    with job.function("_sample", "transformers/generation/utils.py"), job.module("Model_0"):
        eager(job)


def between_graphs(job):
    for _ in range(20):
        replay(job, ("a", 50), ("b", 50))
        job.work(500)


def in_pieces(job):
    with job.call(vllm_mark(decoding=1)):
        between_graphs(job)


def capturing(job):
    job.kernel(10)
    job.runtime("cudaStreamBeginCapture", 5)
    job.runtime("cudaLaunchKernel", 5000)
    job.runtime("cudaStreamEndCapture", 5)


def starting(job):
    with job.operator("aten::to"):
        job.runtime("cudaGetDeviceCount", 900_000)
    job.kernel(100)


def uncached(job):
    for _ in range(150):
        job.runtime("cudaFree", 500)
        job.kernel(10)


def sleeping(job):
    job.kernel(100)
    with job.function("get", "queue.py"):
        job.work(9000)
    job.kernel(100)


def pipeline(job):
    job.kernel(100)
    job.launch(5000, "ncclDevKernel_SendRecv")


@pytest.mark.parametrize(
    ("plant", "bound", "cure"),
    [
        (eager, "launch", "torch.compile"),
        (in_range("Torch-Compiled Region: 0/0"), "launch", "reduce-overhead"),
        (lambda job: eager(job, "triton_poi_fused_add_0"), "launch", "reduce-overhead"),
        (in_range(vllm_mark(decoding=1)), "launch", "--enforce-eager"),
        (in_range("step[DECODE bs=1]"), "launch", "--disable-cuda-graph"),
        (in_range("step[EXTEND bs=1 toks=9]"), "launch", "piecewise"),
        (in_range("Optimizer.step#Adam.step"), "launch", "foreach"),
        (in_pieces, "launch", "full CUDA graphs"),
        (in_generate, "launch", "cache_implementation"),
        (between_graphs, "launch", "Graphs are in use"),
        (capturing, "capture", "start-up"),
        (starting, "host", "start-up"),
        (uncached, "allocator", "not reused"),
        (sleeping, "host", "only waits"),
        (pipeline, "communication", "micro-batches"),
    ],
)
def test_the_cure_fits_the_circumstances(plant, bound, cure):
    plant(job := Job())
    found = judged(job)
    assert found.bound == bound and cure in remedy(found)


def test_a_slow_runtime_call_in_every_step_is_no_start_up():
    job = Job()
    for _ in job.steps():
        starting(job)
    assert "start-up" not in remedy(judged(job))


def test_a_server_waits_for_its_scheduler_or_for_requests():
    slow, unused = judged(served(scheduling=4000)), judged(served(scheduling=200_000))
    assert "vLLM prepares the next step" in sentence(slow) and "--async-scheduling" in remedy(slow)
    assert "waiting for requests" in sentence(unused) and "more requests" in remedy(unused)


def test_a_healthy_decode_is_told_by_family():
    found = judged(served(prefill=100))
    assert sentence(found) == "GPU healthy: computing 97%; matmul 73% (39% in nvjet_a), attention 24%"
    assert "reads all weights" in remedy(found)
    assert "Only less work" in remedy(judged(served(prefill=90_000)))


def test_a_capture_is_seen_without_any_kernel_and_without_its_beginning():
    job = Job()
    job.runtime("cudaLaunchKernel", 5000)
    job.runtime("cudaStreamEndCapture", 5)
    assert judged(job).bound == "capture" and "start-up" in remedy(judged(job))


def test_an_opening_wait_is_for_earlier_work_though_a_small_kernel_overtakes_it():
    job = Job()
    job.launch(4)
    job.runtime("cudaStreamSynchronize", 400_000)
    job.kernel(10_000)
    found = judged(job)
    assert found.is_healthy and "from before the recording" in caveats(found)[0]


def test_a_short_opening_wait_does_not_excuse_the_host_code_before_it():
    job = Job()
    with job.function("preprocess"):
        job.work(50_000)
    job.runtime("cudaStreamSynchronize", 2000)
    job.kernel(10_000)
    assert judged(job).evidence.frame.name == "preprocess"


def test_an_intel_gpus_sync_belongs_to_the_thread_that_it_names():
    job = Job()
    for _ in job.steps():
        job.kernel(500)
        with job.operator("aten::item"):
            job.events.append(span("zeEventHostSynchronize", "xpu_sync", job.now, 510, process=-1))
            job.work(510)
        job.work(400)
    events = job.profile().events
    assert verdict(events).bound == "sync" and len(events.threads) == 2


def attention(job, product="aten::bmm", softmax="aten::_softmax"):
    job.kernel(200, "nvjet", product)
    job.kernel(100, ADD, "aten::add")
    job.kernel(400, softmax.removeprefix("aten::_"), softmax)
    job.kernel(200, "nvjet", product)


def wasted(plant, module="Block"):
    job = Job()
    for layer in range(3):
        with job.module(f"{module}_{layer}") if module else nullcontext():
            job.kernel(100, "layer_norm", "aten::native_layer_norm")
            plant(job)
    return judged(job)


def test_unfused_attention_has_its_cost_its_place_and_its_cure():
    found = wasted(attention, "SelfAttention")
    (waste,) = found.wastes
    assert (waste.kind, waste.seconds, waste.place.frame.name) == (
        "attention",
        pytest.approx(0.0024),
        "SelfAttention",
    )
    assert "attention is not fused" in sentence(found) and "scaled_dot_product_attention" in remedy(found)


def test_attention_that_fell_back_is_not_advised_the_function_that_it_calls():
    def fallback(job):
        with job.operator("aten::_scaled_dot_product_attention_math"):
            attention(job)

    assert "fell back" in remedy(wasted(fallback))


def test_a_router_and_a_loss_are_not_attention():
    assert not wasted(lambda job: attention(job, product="aten::mm")).wastes
    assert not wasted(lambda job: attention(job, softmax="aten::_log_softmax")).wastes


@pytest.mark.parametrize(
    ("names", "is_found"),
    [
        (["ampere_sgemm_128x64_nn"], True),
        (["Cijk_Alik_Bljk_S_B_Bias_MT64x64x16_MI16x16x1"], True),
        (["Cijk_Alik_Bljk_BBS_BH_MT64x64x16_MI16x16x1"], False),
        (["ampere_sgemm_128x64_nn", "cutlass_80_tensorop_s1688gemm_128x128_nn"], False),
        (["ampere_sgemm_128x64_nn", "ampere_bf16_s16816gemm_bf16_128x128"], False),
    ],
)
def test_float32_is_found_by_name_and_never_beside_tf32_or_autocast(names, is_found):
    found = wasted(lambda job: [job.kernel(500, name) for name in names])
    assert [waste.kind for waste in found.wastes] == ["float32"] * is_found


def test_only_long_runs_of_eager_kernels_are_worth_fusing():
    def run(job, length=8):
        for _ in range(length):
            job.kernel(100, ADD, "aten::add")

    def compiled(job):
        with job.call("Torch-Compiled Region: 0/0"):
            run(job)

    def stepping(job):
        with job.call("Optimizer.step#Adam.step"):
            run(job)

    assert "torch.compile" in remedy(wasted(run)) and "fused=True" in remedy(wasted(stepping, module=None))
    assert not wasted(compiled).wastes and not wasted(lambda job: run(job, 3)).wastes


def test_the_second_bottleneck_is_told_while_the_host_is_the_first():
    found = wasted(lambda job: (job.work(9000), attention(job)))
    assert found.bound == "host" and found.wastes[0].kind == "attention"
    assert "Next come the kernels: matmul 1.20 ms, softmax 1.20 ms, norm 300 us." in explanation(found)


def test_every_cure_fits_a_line():
    tables = [table for table in vars(advice).values() if isinstance(table, dict) and "__name__" not in table]
    assert max(len(cure) for table in tables for cure in table.values()) <= 78
