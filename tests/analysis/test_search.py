import numpy as np
import pytest
from profwalk.analysis.search import SearchIndex, matched_letters
from profwalk.parsers import Frame

FRAMES = [
    Frame("choose_qparams_affine", "quant/primitives.py", 577),
    Frame("apply_rotary_emb", "llama/model.py", 386),
    Frame("forward", "llama/model.py", 380),
    Frame("HTTPServer.handleRequest"),
    Frame("a_chqp"),
    Frame("aten::mm", detail="[[64, 512]]"),
]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("chqp", [4, 0]),
        ("rotray emb", [1]),
        ("model.py:386", [1]),
        ("MODEL", [1, 2]),
        ("hshr", [3]),
        ("64, 512", [5]),
        ("forwrad", [2]),
        ("xqzwvk", []),
        ("rotary nonsense", []),
        ("(.*", []),
        (" ", []),
    ],
)
def test_search_ranks_by_tier_then_cost(query, expected):
    assert [match.item for match in SearchIndex(FRAMES, -np.arange(6.0)).search(query)] == expected


def test_matched_letters():
    assert matched_letters(FRAMES[0], "chqp") == {0, 1, 7, 8}
    assert matched_letters(FRAMES[1], "emb") == {13, 14, 15}
