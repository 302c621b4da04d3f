"""The command palette."""

from support import APP_STACKS


def test_every_command(check_screen):
    check_screen(APP_STACKS, ":")


def test_matches(check_screen):
    check_screen(APP_STACKS, ": f o l d")


def test_enter_runs_the_command(browse):
    assert browse(APP_STACKS, ": s u m m a r y enter").tab == "Summary"
