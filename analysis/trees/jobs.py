"""Merges a sampler's threads and processes that do the same job, such as a pool's workers."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ...model.frames import THREAD, Frame, Interned, has_kind
from ...model.profile import Profile, tabulate
from ...model.tree import Tree, regroup
from ..memo import remembered

_LABEL = re.compile(r'(process) \d+:"(.*)"|(thread) \(\w+\)(?:: (.*))?')
_COUNTER = re.compile(r"[-_:]\d+(?![^-_: ])")
_PLURALS = {"process": "processes", "thread": "threads"}


@remembered
def has_alike_threads(profile: Profile) -> bool:
    jobs = {} if profile.tree is None or profile.traits.is_snapshot else _jobs(profile.tree)
    return len(set(jobs.values())) < len(jobs)


def with_jobs_merged(profile: Profile) -> Profile:
    """A profile that has no two alike comes back as it is."""
    return _merged(profile) or profile


@remembered
def _merged(profile: Profile) -> Profile | None:
    if (tree := profile.tree) is None or not has_alike_threads(profile):
        return None
    jobs = _jobs(tree)
    counts = Counter(jobs.values())
    frames, frame = Interned({each: number for number, each in enumerate(tree.frames)}), tree.frame.copy()
    for node, job in jobs.items():
        if counts[job] > 1:
            kind, name = job[-2:]
            frame[node] = frames[Frame(f"{counts[job]} {_PLURALS[kind]}: {name}".removesuffix(": "), kind=THREAD)]
    tree = regroup(replace(tree, frame=frame), list(frames), np.arange(len(frames), dtype=np.int32))
    return replace(profile, rows=tabulate(tree), tree=tree)


def _jobs(tree: Tree) -> dict[int, tuple[str, ...]]:
    """By node: the job of its process, then its own kind and its name without counters."""
    jobs: dict[int, tuple[str, ...]] = {}
    for node in np.flatnonzero(has_kind(tree.frames, THREAD)[tree.frame]).tolist():
        if found := _LABEL.fullmatch(tree.frame_at(node).name):
            own = (found[1], found[2]) if found[1] else (found[3], _COUNTER.sub("", found[4] or ""))
            jobs[node] = (*jobs.get(int(tree.parent[node]), ()), *own)
    return jobs
