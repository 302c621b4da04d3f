"""The help page."""

import pytest
from support import APP_STACKS, LARGE, SMALL


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_first_page(check_screen, size):
    check_screen(APP_STACKS, "?", size=size)


def test_last_page(check_screen):
    check_screen(APP_STACKS, "? G")
