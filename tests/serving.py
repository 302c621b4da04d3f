"""Traces of an imagined inference engine. Times are microseconds."""

from gpu_jobs import Job, span


def vllm_mark(prompts=0, tokens=0, decoding=0):
    return f"execute_context_{prompts}({tokens})_generation_{decoding}({decoding})"


def replay(job, *kernels):
    """One launch of a graph that holds kernels of these names and lengths."""
    correlation = len(job.events) + 1
    job.runtime("cudaGraphLaunch", 20, correlation=correlation)
    for name, length in kernels:
        start = max(job.now + 2, job.free + 1)
        job.events.append(span(name, "kernel", start, length, 0, 7, correlation=correlation))
        job.free = start + length


def served(prefill=20_000, decode=3000, scheduling=50, decodes=6, waits=True):
    """A prompt, then decode steps that replay a graph. Without `waits`, the host runs ahead."""
    job = Job()
    for step in range(1 + decodes):
        with job.call(vllm_mark(decoding=4) if step else vllm_mark(4, 2048)):
            if step:
                replay(job, ("nvjet_a", 0.4 * decode), ("nvjet_b", 0.35 * decode), ("paged_attention", decode / 4))
            else:
                job.kernel(prefill)
        if waits:
            job.wait()
        job.work(scheduling)
    return job
