"""The details page."""

from support import APP_STACKS, CUDA_TABLE


def test_call_path_and_values(check_screen):
    check_screen(APP_STACKS, "H i")


def test_every_value_of_a_row(check_screen):
    check_screen(CUDA_TABLE, "i")
