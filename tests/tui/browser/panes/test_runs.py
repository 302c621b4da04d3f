"""The Runs pane."""

import pytest
from support import APP_STACKS, CUDA_TABLE, FIVE_RUNS, LARGE, SMALL


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_chart_with_an_outlier(check_screen, size):
    check_screen(FIVE_RUNS, "5 j", size=size)


def test_different_formats(check_screen):
    check_screen([APP_STACKS, CUDA_TABLE], "5")


def test_many_runs(browse):
    together, runs, one, compared = browse(FIVE_RUNS, "", "5", "j enter", "D")
    assert "5 runs" in together and "Outlier: run 1, 91 ms (median 12 ms): +79 ms in mm" in together
    assert "outlier" in runs.cursor and "run 2 of 5" in one and "+1 ms" in compared.cursor
