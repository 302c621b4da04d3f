"""The Callers pane."""

import pytest
from support import (
    APP_STACKS,
    APP_STACKS_AFTER,
    CUDA_TABLE,
    FIXTURES,
    LARGE,
    SMALL,
)


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_callers_and_callees(check_screen, size):
    check_screen(APP_STACKS, "2 G / s t e p enter c j l", size=size)


def test_measured_edges(check_screen):
    check_screen(FIXTURES / "cprofile-recursion.prof", "2 c")


def test_flat_report(check_screen):
    check_screen(CUDA_TABLE, "c")


def test_comparison(check_screen):
    check_screen([APP_STACKS, APP_STACKS_AFTER], "c", options=["--diff"])
