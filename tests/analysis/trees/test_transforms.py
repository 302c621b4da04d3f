"""The array code against plain Python, on random stacks."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from profwalk.analysis.trees import transforms
from profwalk.analysis.trees.callers import tree_callees, tree_callers
from profwalk.analysis.trees.outline import Outline
from profwalk.parsers import Frame, load
from support import one, paths, rows

NAMES = st.sampled_from("abcde")
SAMPLES = st.lists(st.tuples(st.lists(NAMES, min_size=1, max_size=7), st.integers(1, 9)), min_size=1, max_size=14)


def profile_of(samples):
    return load(
        "".join(f"{';'.join(stack)} {weight}\n" for stack, weight in samples).encode(), input_format="collapsed"
    )[0]


def assert_holds(tree, samples):
    own, total = Counter(), Counter()
    for stack, weight in samples:
        own[";".join(stack)] += weight
        for depth in range(len(stack)):
            total[";".join(stack[: depth + 1])] += weight
    assert paths(tree) == total and len(tree) == len(total)
    assert {path: value for path, value in paths(tree, "self").items() if value} == own
    for node in range(len(tree)):
        assert tree.depth[node] == len(tree.path(node)) - 1
        assert [n for n in range(len(tree)) if node in tree.path(n)] == list(range(node, tree.end[node]))


def chosen(tree, name):
    return np.array([frame.name == name for frame in tree.frames])


@given(SAMPLES)
def test_building_and_recursion_counted_once(samples):
    profile = profile_of(samples)
    assert_holds(profile.tree, samples)
    for name, values in rows(profile).items():
        assert values["total"] == sum(weight for stack, weight in samples if name in stack)
    assert profile.rows.values["self"].sum() == sum(weight for _, weight in samples)


@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from(["a" * 70, "b" * 30]), min_size=1, max_size=12), st.just(1)),
        min_size=1,
        max_size=6,
    )
)
def test_stacks_longer_than_a_link(samples):
    assert_holds(profile_of(samples).tree, samples)


@given(SAMPLES, NAMES)
def test_focus_and_drop(samples, name):
    tree = profile_of(samples).tree
    assert_holds(
        transforms.focus(tree, chosen(tree, name)), [(s[s.index(name) :], w) for s, w in samples if name in s]
    )
    assert_holds(transforms.drop(tree, chosen(tree, name)), [(s, w) for s, w in samples if name not in s])


@given(SAMPLES, NAMES, st.sampled_from([transforms.merge, transforms.fold]))
def test_merge_and_fold_lose_no_time(samples, name, transform):
    tree = profile_of(samples).tree
    assert_holds(
        transform(tree, chosen(tree, name)), [([n for n in s if n != name] or [name], w) for s, w in samples]
    )


@given(SAMPLES)
def test_fold_recursion(samples):
    def folded(stack):
        home = {}
        path = []
        for name in stack:
            path = home.setdefault(name, [*path, name])
        return path

    assert_holds(transforms.fold_recursion(profile_of(samples).tree), [(folded(s), w) for s, w in samples])


@given(SAMPLES, NAMES, NAMES)
def test_callers_and_callees(samples, name, via):
    tree, callers, further, callees = profile_of(samples).tree, Counter(), Counter(), Counter()
    for stack, weight in samples:
        entry = stack.index(name) if name in stack else 0
        if entry:
            callers[stack[entry - 1]] += weight
        if entry > 1 and stack[entry - 1] == via:
            further[stack[entry - 2]] += weight
        for callee in {stack[i + 1] for i in range(len(stack) - 1) if stack[i] == name} - {name}:
            callees[callee] += weight

    def totals(table):
        return {name: values["total"] for name, values in rows(table).items()}

    assert totals(tree_callers(tree, [Frame(name)])) == callers
    assert totals(tree_callers(tree, [Frame(name), Frame(via)])) == further
    assert totals(tree_callees(tree, [Frame(name)])) == callees


@given(SAMPLES, st.sampled_from([0, 0.1, 0.3]), st.randoms(use_true_random=False))
def test_outline_shows_open_nodes_hottest_first(samples, threshold, random):
    tree = profile_of(samples).tree
    weight = tree.values["total"]
    outline = Outline(tree, weight, None, threshold)
    for node in range(len(tree)):
        outline.set_open(node, random.random() < 0.7)

    def shown(parent):
        children = sorted(tree.children(parent).tolist(), key=lambda child: -weight[child])
        small = [child for child in children if weight[child] < threshold * outline.whole]
        small = small if len(small) > 1 else []
        for child in children[: len(children) - len(small)]:
            yield child
            yield from shown(child) if outline.is_open[child] else ()
        yield from small[-1:]

    assert outline.nodes().tolist() == list(shown(-1))


def test_printed_totals_survive_a_fold_although_frames_were_pruned():
    tree = one("1.000 main  a.py:1\n└─ 0.900 wrapper  a.py:2\n   └─ 0.500 f  a.py:3\n").tree
    assert paths(transforms.fold(tree, chosen(tree, "wrapper"))) == {"main": 1, "main;f": 0.5}
