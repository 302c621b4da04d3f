import pytest
from gpu_jobs import NCCL, Job, span
from profwalk.analysis.trace.ranks.digest import digest
from profwalk.analysis.trace.ranks.jobs import jobs
from profwalk.analysis.views.matching import shared_names

TRANSFER = 500


def ranks(
    loading=lambda rank, step: 1000, kernel=lambda rank, step: 4000, count=4, steps=5, calls=("load", "sleep")
):
    """Each rank has a clock of its own. A collective ends TRANSFER after the last rank has joined it."""
    clocks = [1000 + 77_000 * rank for rank in range(count)]
    members = [Job(clock) for clock in clocks]
    for step, _ in enumerate(zip(*(job.steps(steps) for job in members), strict=True)):
        for rank, job in enumerate(members):
            with job.function("train"):
                with job.function(calls[0]), job.function(calls[1], "time.py"):
                    job.work(loading(rank, step))
                job.kernel(kernel(rank, step))
        last = max(job.free - clock for job, clock in zip(members, clocks, strict=True))
        for job, clock in zip(members, clocks, strict=True):
            job.launch(clock + last - job.free + TRANSFER, NCCL)
            job.wait()
    return [job.profile(distributedInfo={"rank": rank}) for rank, job in enumerate(members)]


def job_of(profiles):
    (job,) = jobs([digest(profile.events) for profile in profiles])
    return job


def test_the_rank_that_waits_least_is_named_with_what_it_did_more_of():
    job = job_of(ranks(loading=lambda rank, _: 4000 if rank == 2 else 1000))
    (straggler,) = job.stragglers
    assert (straggler.rank, straggler.late_steps, job.steps) == (2, 5, 5)
    assert [(c.frame.name, c.seconds, c.on_device) for c in straggler.causes] == [
        ("load", pytest.approx(0.015), False)
    ]
    assert [rank.values["wait"] for rank in job.ranks] == pytest.approx([0.015, 0.015, 0, 0.015])
    assert job.ranks[0].values["communication"] == pytest.approx(0.015 + 5 * TRANSFER / 1e6)


def test_an_iterators_next_is_no_name_for_a_cause():
    job = job_of(ranks(loading=lambda rank, _: 4000 if rank == 2 else 1000, calls=("__next__", "decode")))
    assert [cause.frame.name for cause in job.stragglers[0].causes] == ["decode"]


def test_slower_kernels_are_a_cause_and_the_wait_for_them_is_not():
    (straggler,) = job_of(ranks(kernel=lambda rank, _: 7000 if rank == 1 else 4000, count=2)).stragglers
    assert straggler.rank == 1
    assert [(c.frame.name, c.seconds, c.on_device) for c in straggler.causes] == [
        ("aten::mm", pytest.approx(0.015), True)
    ]


@pytest.mark.parametrize(
    "loading",
    [
        pytest.param(lambda rank, step: 4000 if rank == step % 4 else 1000, id="each in turn"),
        pytest.param(lambda rank, step: 90_000 if (rank, step) == (1, 2) else 1000, id="once"),
        pytest.param(lambda rank, _: 1200 if rank == 1 else 1000, id="by little"),
        pytest.param(lambda rank, _: 1000 if rank == 1 else 4000, id="all but one"),
    ],
)
def test_no_straggler_where_ranks_are_late(loading):
    job = job_of(ranks(loading))
    assert job.is_judged and not job.stragglers


def test_offsets_line_the_ranks_up_at_their_collectives():
    profiles = ranks(loading=lambda rank, _: 1000 * (rank + 1))
    job = job_of(profiles)
    ends = [
        p.events.end[row] + offset for p, row, offset in zip(profiles, job.collectives, job.offsets, strict=True)
    ]
    assert job.collectives.shape == (4, 5) and all((end == ends[0]).all() for end in ends)


def test_host_collectives_are_matched_in_order_if_their_numbers_agree():
    def rank(number, lengths):
        job = Job()
        for _ in job.steps(1):
            for length in lengths:
                job.events.append(span("gloo:all_reduce", "user_annotation", job.now, length, thread=5))
                job.work(length + 1)
        return job.profile(distributedInfo={"rank": number})

    assert [r.wait for r in job_of([rank(0, [900, 100]), rank(1, [100, 300])]).ranks] == [800e-6, 200e-6]
    uneven = job_of([rank(0, [900, 100]), rank(1, [100])])
    assert not uneven.is_judged and not uneven.stragglers and uneven.ranks[0].wait is None


def test_a_send_and_its_receive_are_no_collective():
    def rank(number, name, length):
        job = Job()
        for _ in job.steps(3):
            job.events.append(span(name, "user_annotation", job.now, length, thread=5))
            job.work(1000)
        return job.profile(distributedInfo={"rank": number})

    assert not job_of([rank(0, "gloo:recv", 900), rank(1, "gloo:recv", 10)]).is_judged
    assert job_of([rank(0, "gloo:all_reduce", 900), rank(1, "gloo:all_reduce", 10)]).stragglers


def test_the_shift_between_clocks_is_that_of_most_collectives_ends():
    def rank(number, set_up, lingers):
        job = Job()
        job.runtime("cudaGetDevice", set_up)
        for step in job.steps(3):
            late = 600 * number
            job.events.append(
                span("gloo:all_reduce", "user_annotation", job.now + late, 700 - late + lingers[step], thread=5)
            )
            job.work(1000)
        return job.profile(distributedInfo={"rank": number})

    assert job_of([rank(0, 10, [0, 0, 0]), rank(1, 3010, [0, 240, 0])]).offsets == [0, -3_000_000]


def test_runs_of_one_rank_are_no_job():
    first, _ = ranks(count=2)
    assert jobs([digest(first.events), digest(ranks(count=2)[0].events), None]) == []


def test_threads_are_paired_by_role_whatever_their_order():
    def rank(main, autograd):
        job = Job()
        for _ in job.steps(1):
            job.kernel(5)
            with job.backward(1):
                job.kernel(5)
        for event in job.events:
            event["tid"] = {1: main, 2: autograd}.get(event["tid"], 7)
        return job.profile()

    names = [{a.name: b.name for a, b in each.items()} for each in shared_names([rank(10, 20), rank(40, 30)])]
    assert names == [
        {"thread 10": "main thread", "thread 20": "autograd threads"},
        {"thread 40": "main thread", "thread 30": "autograd threads"},
    ]
