"""The examples with which the estimator's docstring explains it."""

import numpy as np
from profwalk.analysis.trees.estimated.tree import ESTIMATED, estimated_tree
from profwalk.model.profile import Edges, Profile, Table, columns_from
from profwalk.parsers import Frame
from support import paths


def estimated(functions, edges):
    """Functions are name: (self, total), and edges (caller, callee, total)."""
    names = list(functions)
    rows = Table(list(map(Frame, names)), columns_from([{"self": a, "total": b} for a, b in functions.values()]))
    ends = np.array([[names.index(name) for name in edge[:2]] for edge in edges]).T
    return estimated_tree(
        Profile("pstats", rows, edges=Edges(*ends, columns_from([{"total": e[2]} for e in edges])))
    )


def test_a_callee_is_shared_among_its_callers_nodes_in_proportion():
    functions = {"main": (0, 8), "train": (0, 6), "test": (0, 2), "step": (4, 8), "matmul": (4, 4)}
    edges = [
        ("main", "train", 6),
        ("main", "test", 2),
        ("train", "step", 6),
        ("test", "step", 2),
        ("step", "matmul", 4),
    ]
    tree = estimated(functions, edges)
    assert {path: total for path, total in paths(tree).items() if path.endswith("matmul")} == {
        "main;train;step;matmul": 3,
        "main;test;step;matmul": 1,
    }
    assert {tree.frame_at(node).name for node in np.flatnonzero(tree.values[ESTIMATED])} == {"matmul"}


def test_the_smaller_callee_of_a_dispatcher_lies_inside_the_larger():
    functions = {"main": (0, 10), "call": (0, 10), "Model": (6, 10), "Linear": (4, 4)}
    edges = [("main", "call", 10), ("call", "Model", 10), ("Model", "call", 4), ("call", "Linear", 4)]
    assert paths(estimated(functions, edges))["main;call;Model;call;Linear"] == 4
