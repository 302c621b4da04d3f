import gzip
import json
import os
from types import SimpleNamespace

import pytest
from profwalk.parsers import ProfileError
from profwalk.parsers.sources import follow
from profwalk.parsers.sources.follow import Follower
from support import APP_STACKS, CUDA_TABLE, FIXTURES, GPU_EVENTS, trace


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (trace(GPU_EVENTS).encode(), "a chrome-trace file"),
        (APP_STACKS.encode(), "a collapsed file"),
        ((FIXTURES / "cprofile-recursion.prof").read_bytes(), "a pstats file"),
        (gzip.compress(CUDA_TABLE.encode()), "gzip data"),
        (b'{"cells": [], "nbformat": 4}', "a notebook"),
        (bytes(range(256)), "binary data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_followed_says_so_from_a_file_or_a_pipe(data, kind, saved):
    with pytest.raises(ProfileError, match=f"this is {kind}; open it without --follow"):
        Follower(str(saved(data)))
    reading, writing = os.pipe()
    follower = Follower("-", stdin=reading)
    os.write(writing, data[:4000])
    with pytest.raises(ProfileError, match=f"standard input: .* this is {kind}"):
        follower.poll()
    os.close(reading), os.close(writing)


def test_a_log_of_json_records_is_followed(saved):
    log = saved("".join(json.dumps({"log": line}) + "\n" for line in CUDA_TABLE.splitlines(True)))
    assert [len(run.profile.rows) for run in Follower(str(log)).poll()] == [6]


def test_a_new_table_is_scanned_with_no_more_text_in_a_longer_log(saved, monkeypatch):
    scanner, scanned = follow.Scanner, []

    def counting(blocks, *others):
        scanned.append(next(blocks))
        return scanner(iter(scanned[-1:]), *others)

    monkeypatch.setattr(follow, "Scanner", counting)
    for tables in (50, 200):
        log = saved(CUDA_TABLE * tables)
        follower = Follower(str(log))
        assert len(follower.poll()) == tables
        with open(log, "a") as file:
            file.write(CUDA_TABLE)
        assert len(follower.poll()) == 1
    assert len(scanned[1]) == len(scanned[3]) < len(scanned[0])


def test_one_long_report_is_scanned_only_a_few_times_over(saved, monkeypatch):
    scanner, scanned, now = follow.Scanner, [], [0]

    def counting(blocks, *others):
        scanned.append(next(blocks))
        now[0] += 1
        return scanner(iter(scanned[-1:]), *others)

    monkeypatch.setattr(follow, "Scanner", counting)
    monkeypatch.setattr(follow, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(follow, "_FEW_LINES", 10)
    log = saved("flat flat% sum% cum cum%\n")
    follower = Follower(str(log))
    with open(log, "a", buffering=1) as file:
        for row in range(500):
            file.write(f"1s 0.2% 0.2% 1s 0.2% f{row}\n")
            assert not follower.poll()
        file.write("\n")
    now[0] += 100
    assert [len(run.profile.rows) for run in follower.poll()] == [500]
    assert sum(map(len, scanned)) < 4 * log.stat().st_size
