"""The quick test for a word in a large block never disagrees with a search."""

import pytest
from profwalk.parsers.text.words import Words
from support import FIXTURES, fixture, numbers, read

FILLER = "step 5 é loss 0.1\n" * 5000


@pytest.mark.parametrize("word", ["flat%", "Thread ", "Mean duration"])
def test_a_word_is_found_wherever_it_stands(word):
    assert word not in Words(FILLER + word[:-1] + "\n" + word[1:])
    for shift in range(8):
        assert word in Words(FILLER + " " * shift + word) and word in Words(" " * shift + word + FILLER)


def test_each_report_is_found_in_a_large_log():
    for path in FIXTURES.glob("*.txt"):
        alone = numbers(read(path))
        if alone[0]["format"] not in ("collapsed", "perf-script"):
            assert numbers(read(FILLER + "\n" + fixture(path.name))) == alone, path.name
