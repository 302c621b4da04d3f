"""The warnings page."""

from support import CUDA_TABLE


def test_first_warning_under_the_pane(check_screen):
    check_screen(CUDA_TABLE[:1000])


def test_list(check_screen):
    check_screen(CUDA_TABLE[:1000], "w")
