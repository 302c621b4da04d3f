"""The Flame pane."""

import pytest
from support import (
    APP_STACKS,
    APP_STACKS_AFTER,
    LARGE,
    SMALL,
    TREE_REPORT,
)


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_chart(check_screen, size):
    check_screen(TREE_REPORT, "4 j j", size=size)


def test_zoomed_with_a_match(check_screen):
    check_screen(APP_STACKS, "4 / m a t enter g j enter")


def test_comparison(check_screen):
    check_screen([APP_STACKS, APP_STACKS_AFTER], "4", options=["--diff"])
