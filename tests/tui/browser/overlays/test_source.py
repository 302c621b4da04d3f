"""The source page."""

import pytest
from support import LARGE, SMALL, TREE_REPORT, WORKLOAD


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_source(check_screen, size):
    check_screen(TREE_REPORT, "2 v", sources=[WORKLOAD], size=size)


def test_source_that_is_missing(check_screen):
    check_screen("main;work (/srv/app/jobs.py:3) 5\n", "2 v")
