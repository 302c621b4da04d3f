"""The warnings page."""

from support import CUDA_TABLE


def test_first_warning_under_the_pane(check_screen):
    check_screen(CUDA_TABLE[:1000])


def test_list(check_screen):
    check_screen(CUDA_TABLE[:1000], "w")


def test_warnings_are_shown(browse):
    first, listed = browse(CUDA_TABLE[:1000], "", "w")
    assert "warning" in first.lines[0] and "Line " in first and "footer" in listed
