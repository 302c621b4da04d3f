"""The Summary pane."""

import pytest
from support import APP_STACKS, APP_STACKS_AFTER, FIVE_RUNS, GPU_EVENTS, LARGE, SMALL, TREE_REPORT, trace


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_findings(check_screen, size):
    check_screen(TREE_REPORT, "6", size=size)


def test_device_findings(check_screen):
    check_screen(trace(GPU_EVENTS), "6 j")


def test_outlier(check_screen):
    check_screen(FIVE_RUNS, "6")


def test_comparison(check_screen):
    check_screen([APP_STACKS, APP_STACKS_AFTER], "6", options=["--diff"])


def test_a_finding_jumps_to_its_evidence(browse):
    assert "matmul" in browse(APP_STACKS, "6 enter").cursor
