"""Steps that are found in what an inference engine repeats."""

import pytest
from gpu_jobs import Job
from serving import replay, served, vllm_mark

GENERATION = "transformers/generation/utils.py"
SGLANG_RUNNER = "/src/sglang/srt/model_executor/model_runner.py"


def batches(job):
    events = job.profile().events
    return [tuple(events.details.batches.get(event)) for event in events.steps.event.tolist()]


@pytest.mark.parametrize(
    ("mark", "batch"),
    [
        (vllm_mark(2, 900), ("vLLM", "prefill", 2, 900)),
        (vllm_mark(1, 100, 8), ("vLLM", "mixed", 9, 108)),
        ("execute_3_context_0(sq0sk0sqsq0sqsk0)_generation_3(sq3sk90sqsq3sqsk90)", ("vLLM", "decode", 3, 3)),
        ("execute_new_0_cached_5", ("vLLM", "decode", 5, None)),
        ("step[EXTEND bs=2 toks=64]", ("SGLang", "prefill", 2, 64)),
        ("step[TARGET_VERIFY bs=7]", ("SGLang", "decode", 7, None)),
        ("[Executor] _forward_step 12: 0 ctx reqs, 16 gen reqs", ("TensorRT-LLM", "decode", 16, None)),
        ("[Executor] _forward_step 3: 1 ctx reqs, 50 ctx tokens, 2 gen reqs", ("TensorRT-LLM", "mixed", 3, 52)),
        (vllm_mark(), None),
        ("step[IDLE bs=0]", None),
        ("step[7]", None),
    ],
)
def test_an_engines_range_is_a_step_with_its_batch(mark, batch):
    job = Job()
    with job.call(mark):
        job.kernel(100)
    assert batches(job) == ([batch] if batch else [])


def test_the_ranges_of_one_stage_are_one_function():
    job = Job()
    for size in (3, 4, 5):
        with job.call(vllm_mark(decoding=size)):
            job.kernel(100)
    assert {frame.name: values["calls"] for frame, values in job.profile().rows}["execute_* (decode)"] == 3


def test_a_small_last_step_after_a_prompt_is_not_cut():
    assert not served(decodes=1).profile().events.steps.is_cut.any()


def test_the_recordings_own_steps_stay():
    job = Job()
    for _ in job.steps(1):
        for _ in range(3):
            with job.call(vllm_mark(decoding=1)):
                job.kernel(100)
    events = job.profile().events
    assert (len(events.steps), len(events.details.batches)) == (1, 3)


def test_without_ranges_stacks_show_the_steps():
    job = Job()
    for stage in ("forward_extend", "forward_decode", "forward_idle"):
        with job.function("forward", SGLANG_RUNNER), job.function(stage, SGLANG_RUNNER):
            job.kernel(100)
        job.kernel(10)
    assert [batch[1] for batch in batches(job)] == ["prefill", "decode", None]


def test_where_a_step_has_no_mark_a_graph_shows_that_it_decodes():
    job = Job()
    for work in (lambda: job.kernel(900), lambda: replay(job, ("a", 50)), lambda: job.work(10)):
        with job.function("execute_model", "vllm/v1/worker/gpu_model_runner.py"):
            work()
    assert [batch[1] for batch in batches(job)] == ["prefill", "decode"]


def forward(job, length=None):
    with job.module("Model_0"), job.module("Layer_0"):
        shapes = {"Input Dims": [[100, 8], [2, length]]} if length else {}
        job.kernel(100, operator="aten::embedding", **shapes)


def test_each_call_of_generate_begins_with_a_prefill():
    job = Job()
    for _ in range(2):
        with job.function("_sample", GENERATION):
            forward(job)
            with job.function("compile_wrapper", "torch/_dynamo/eval_frame.py"):
                job.kernel(100)
    forward(job)
    assert [batch[1] for batch in batches(job)] == ["prefill", "decode"] * 2


def test_an_assistants_passes_are_no_steps_and_shapes_give_the_batch():
    job = Job()
    with job.function("_assisted_decoding", GENERATION):
        for length in (30, 4):
            with job.function("_sample", GENERATION):
                forward(job, 1)
            forward(job, length)
    job.kernel(10)
    assert batches(job) == [("transformers", "prefill", 2, 60), ("transformers", "decode", 2, 8)]
