"""The edges are added up from known stacks, as cProfile does it, and the estimate is held against those stacks."""

import random
from collections import Counter, defaultdict
from itertools import groupby, pairwise

import numpy as np
import pytest
from profwalk.analysis.trees.estimated.tree import ESTIMATED, edges_in, estimated_tree
from profwalk.model.arrays import appended
from profwalk.model.frames import Frame
from profwalk.model.profile import Edges, Profile, Table, columns_from, tabulate
from pytest import approx

SEEDS = range(60)


def recorded(stacks, calls=None, edge_keys=("calls", "primitive_calls", "self", "total")):
    """`stacks` is self time by "a b c". A function is called `calls[name]` times on each stack, or 5."""
    rows, edges = defaultdict(Counter), defaultdict(Counter)
    nodes = {tuple(stack.split()[: n + 1]): 0.0 for stack in stacks for n in range(len(stack.split()))}
    for stack, own in (nodes | {tuple(stack.split()): own for stack, own in stacks.items()}).items():
        count = (calls or {}).get(stack[-1], 5)
        for table, keys in ((rows, stack), (edges, list(pairwise(stack)))):
            for key in dict.fromkeys(keys):
                table[key].update(total=own)
            if keys:
                table[keys[-1]].update(
                    self=own, calls=count, primitive_calls=0 if keys[-1] in keys[:-1] else count
                )
    names = list(rows)
    caller, callee = np.array([[names.index(name) for name in pair] for pair in edges]).reshape(-1, 2).T
    values = columns_from([{key: edge[key] for key in edge_keys} for edge in edges.values()])
    table = Table(
        [Frame(name, f"/env/site-packages/{name}.py" if "/" in name else "/job.py") for name in names],
        columns_from(list(rows.values())),
    )
    return Profile("pstats", table, edges=Edges(caller, callee, values))


def by_path(tree, key="total"):
    paths = (" ".join(tree.frame_at(each).name for each in tree.path(node)) for node in range(len(tree)))
    return dict(zip(paths, tree.values[key].tolist(), strict=True))


def by_name(table, key="total"):
    return {frame.name: values[key] for frame, values in table}


def roots(tree):
    return {path: total for path, total in by_path(tree).items() if " " not in path}


def stacks_of(tree):
    return {path: own for path, own in by_path(tree, "self").items() if own > 1e-6}


def random_stacks(seed, recursive):
    rng, stacks = random.Random(seed), {}
    count = rng.randint(3, 14)
    callees = [rng.sample(range(1, count + 3), 3) for _ in range(count + 3)]
    for _ in range(rng.randint(2, 40)):
        stack = [0]
        while rng.random() < 0.85:
            if (callee := rng.choice(callees[stack[-1]])) > stack[-1] or recursive:
                stack.append(callee)
        stacks[" ".join(f"f{function}" for function in stack)] = rng.uniform(0.1, 1) * 10 ** rng.randint(0, 1)
    return stacks


def assert_sound(profile):
    tree = estimated_tree(profile)
    total, own = tree.values["total"], tree.values["self"]
    assert np.isfinite(total).all() and (own >= 0).all()
    assert (own + tree.child_sums(total) <= total + 1e-9 * total.max()).all()
    assert by_name(tabulate(tree), "self") == approx(by_name(profile.rows, "self"), abs=1e-7)
    assert not (tree.frame == tree.frame[tree.parent])[tree.parent >= 0].any()
    return tree


@pytest.mark.parametrize("seed", SEEDS)
def test_without_recursion_every_total_and_edge_is_the_measured_one(seed):
    profile = recorded(random_stacks(seed, recursive=False))
    tree = assert_sound(profile)
    rows = tabulate(tree)
    assert by_name(rows) == approx(by_name(profile.rows))
    found, measured = (
        dict(zip(zip(edges.caller, edges.callee, strict=True), edges.values["total"], strict=True))
        for edges in (edges_in(tree, rows), profile.edges)
    )
    assert found == approx(measured)


@pytest.mark.parametrize("recursive", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_root_holds_everything_and_an_unmarked_row_is_true(seed, recursive):
    stacks = random_stacks(seed, recursive)
    tree = assert_sound(recorded(stacks))
    totals = by_path(tree)
    assert roots(tree) == approx({"f0": sum(stacks.values())})
    true = Counter()
    for stack, own in stacks.items():
        names = [name for name, _ in groupby(stack.split())]
        true.update({" ".join(names[: n + 1]): own for n in range(len(names))})
    for path, mark in by_path(tree, ESTIMATED).items():
        assert mark or totals[path] == approx(true[path], rel=2e-3), path


def test_with_dense_recursion_totals_stay_near_the_measured_ones():
    errors = []
    for seed in SEEDS:
        profile = recorded(random_stacks(seed, recursive=True))
        found, measured = by_name(tabulate(estimated_tree(profile))), by_name(profile.rows)
        errors += [abs(found[name] - total) / measured["f0"] for name, total in measured.items()]
    assert np.mean(errors) < 0.05  # Most of it is inner self time, which joins the outer entry of its function.


def test_a_shared_function_divides_its_callees_in_proportion_and_only_those_are_marked():
    tree = estimated_tree(recorded({"main a shared x": 3, "main b shared y": 1}))
    marked = {path: by_path(tree)[path] for path, mark in by_path(tree, ESTIMATED).items() if mark}
    assert marked == approx(
        {"main a shared x": 2.25, "main a shared y": 0.75, "main b shared x": 0.75, "main b shared y": 0.25}
    )


def test_self_time_follows_its_measured_edge():
    stacks = {"main a shared": 3, "main b shared x": 1}
    assert stacks_of(estimated_tree(recorded(stacks))) == approx(stacks)


def test_mutual_recursion_is_entered_once():
    stacks = {"main " + " ".join((["even", "odd"] * 5)[:depth]): 1 for depth in range(1, 11)}
    assert list(by_path(estimated_tree(recorded(stacks)))) == ["main", "main even", "main even odd"]


def test_a_function_between_two_entries_of_a_builtin_keeps_its_time():
    stacks = {"main sum score sum": 9, "main sum": 1}
    assert by_path(estimated_tree(recorded(stacks)))["main sum score"] == approx(9)


def test_modules_nest_through_their_dispatcher():
    stacks = {
        "main train call Net call Block call Attention": 4,
        "main train call Net call Block call Mlp call Linear": 3,
        "main train call Net call Block": 0.2,
        "main train call Net": 0.1,
        "main loss call Entropy": 0.5,
    }
    tree = estimated_tree(recorded(stacks, calls={"Block": 20, "Attention": 20, "Mlp": 20, "Linear": 40}))
    assert stacks_of(tree) == approx(stacks)


def test_the_root_of_a_cycle_is_not_shared_among_the_modules_that_it_also_runs():
    stacks = {
        "exec script work": 5,
        "exec script import exec outer": 1,
        "exec script import exec outer import exec inner": 2,
    }
    tree = estimated_tree(recorded(stacks, calls=dict.fromkeys(["exec", "script", "outer", "inner"], 1)))
    assert stacks_of(tree) == approx(stacks)


def test_a_single_call_goes_under_the_code_nearest_to_it():
    stacks = {
        "main a/top run a/part": 2,
        "main a/top run": 1,
        "main b/top run b/part": 2.1,
        "main b/top run b/part run": 0.1,
        "main b/top run": 0.5,
    }
    totals = by_path(estimated_tree(recorded(stacks, calls={"a/part": 1, "b/part": 1})))
    assert (totals["main a/top run a/part"], totals["main b/top run b/part"]) == approx((2, 2.2))


def test_libraries_are_not_near_each_other_for_being_installed_together():
    stacks = {"main run a/top run": 4, "main run b/top": 3, "main run": 2}
    tree = estimated_tree(recorded(stacks, calls={"a/top": 1, "b/top": 1}))
    assert by_path(tree)["main run b/top"] == approx(3)


def test_counts_alone_are_fitted_to_the_totals_of_the_callers():
    tree = estimated_tree(recorded({"main a shared": 9, "main b shared": 1}, edge_keys=["calls"]))
    assert (by_path(tree)["main a shared"], by_path(tree)["main b shared"]) == approx((9, 1))
    assert {path for path, mark in by_path(tree, ESTIMATED).items() if mark} == {"main a shared", "main b shared"}


@pytest.mark.parametrize("edge_keys", [["calls"], ["total"], ["total", "calls"]], ids=" ".join)
@pytest.mark.parametrize("seed", SEEDS[:20])
def test_poorer_edges_still_give_one_root(seed, edge_keys):
    stacks = random_stacks(seed, recursive=True)
    tree = assert_sound(recorded(stacks, edge_keys=edge_keys))
    assert roots(tree) == approx({"f0": sum(stacks.values())})


@pytest.mark.parametrize("seed", range(150))
def test_numbers_that_contradict_each_other_still_give_a_sound_tree(seed):
    rng = np.random.default_rng(seed)
    count, links = rng.integers(1, 9), rng.integers(0, 25)

    def columns(size, keys):
        return {
            key: rng.choice([0, 0, 1, 1, 2, 0.3, 1e-12, 1e3, -1, np.nan], size)
            for key in keys
            if rng.random() < 0.8
        }

    keys = ("total", "calls", "primitive_calls")
    rows = Table(
        [Frame(f"f{n}") for n in range(count)], columns(count, keys) | {"self": rng.choice([0, 1, 0.2], count)}
    )
    assert_sound(
        Profile(
            "pstats", rows, edges=Edges(*rng.integers(count, size=(2, links)), columns(links, ("self", *keys)))
        )
    )


def test_a_graph_with_astronomically_many_paths_has_few_nodes():
    layers, width = 60, 10
    pairs = [(0, 1 + n) for n in range(width)]
    pairs += [(1 + a, 1 + (a // width + 1) * width + n) for a in range((layers - 1) * width) for n in range(width)]
    caller, callee = np.array(pairs).T
    total = appended(layers * width, layers - np.arange(layers * width) // width).astype(float)
    rows = Table(
        [Frame(f"f{n}") for n in range(len(total))],
        {"self": appended(0, np.ones(layers * width)), "total": total},
    )
    edges = Edges(caller, callee, {"total": total[callee] / np.where(caller == 0, 1, width)})
    assert len(assert_sound(Profile("pstats", rows, edges=edges))) < 40_000
