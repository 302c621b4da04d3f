"""The search."""

import pytest
from support import (
    APP_STACKS,
    CUDA_TABLE,
    LARGE,
    SMALL,
    TREE_REPORT,
)


def test_prompt(check_screen):
    check_screen(APP_STACKS, "/")


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_matches(check_screen, size):
    check_screen(TREE_REPORT, "/ c o down", size=size)


def test_match_in_another_run(check_screen):
    check_screen([APP_STACKS, CUDA_TABLE], "/ a d d m m")


def test_chosen_match(check_screen):
    check_screen(APP_STACKS, "/ m a t enter n")
