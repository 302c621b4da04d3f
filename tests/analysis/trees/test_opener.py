"""How an outline is opened, on any tree."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from profwalk.analysis.trees.first_rows import fill
from profwalk.analysis.trees.opener import Opener
from profwalk.analysis.trees.outline import Outline
from support import one

STACK = st.tuples(
    st.sampled_from([[], ["P1", "T1"], ["P1", "T2"], ["P2", "T3"]]),
    st.lists(st.sampled_from("abcij"), min_size=1, max_size=9),
    st.sampled_from([1, 1, 3, 40, 500]),
)
SAMPLES = st.lists(STACK, min_size=3, max_size=30)


def opener_of(samples):
    tree = one(
        "".join(
            f"{';'.join(['main', *calls] if not labels else labels + calls)} {n}\n" for labels, calls, n in samples
        )
    ).tree
    is_import = np.array([frame.name in "ij" for frame in tree.frames])
    return Opener(Outline(tree, tree.values["total"], None), is_import)


def written(outline):
    """The nodes that some row writes or stands for."""
    nodes = set()
    for row in outline.nodes().tolist():
        nodes |= {
            row,
            *outline.way_to(row),
            *(outline.gathered(row).tolist() if outline.is_gathering(row) else ()),
        }
    return nodes


@given(SAMPLES, st.integers(10, 20), st.data())
def test_the_first_rows_fit_and_show_the_targets(samples, room, data):
    opener = opener_of(samples)
    outline, tree = opener.outline, opener.tree
    code = [n for n in range(len(tree)) if not {*(tree.frame_at(a).name for a in tree.path(n))} & {"i", "j"}]
    assume(code)
    targets = [n for n in data.draw(st.lists(st.sampled_from(code), max_size=2)) if not tree.frame_at(n).kind]
    fill(opener, room, targets)
    # The rest of the top level always has a row, which may lie below the screen.
    assert len(outline) <= room + 1
    assert all(
        outline.node_at(outline.row_of(node)) == node and not outline.is_gathering(node) for node in targets
    )
    assert set(tree.children(-1).tolist()) <= written(outline)


def test_a_target_inside_the_chain_to_another_splits_it():
    opener = opener_of([([], ["a"], 2), ([], list("aaaa"), 1)])
    fill(opener, 10, [3, 2])
    assert {2, 3} <= set(opener.outline.nodes().tolist())


@given(SAMPLES, st.data())
def test_any_node_can_be_revealed_and_nothing_on_show_is_lost(samples, data):
    opener = opener_of(samples)
    outline = opener.outline
    fill(opener, 8)
    for node in data.draw(st.lists(st.integers(0, len(opener.tree) - 1), max_size=5)):
        before = {row for row in outline.nodes().tolist() if not outline.is_gathering(row)}
        opener.reveal(node)
        assert outline.node_at(outline.row_of(node)) == node and not outline.is_gathering(node)
        assert before <= written(outline)
        assert outline.levels[0] == 0 and (np.diff(outline.levels) <= 1).all()
