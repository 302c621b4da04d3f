"""The Textual app passes keys and clicks to the browser, and paints what that draws."""

import pytest
from driving import Driver, through_the_app
from support import APP_STACKS, FIVE_RUNS, PROFWALK, many_names
from terminal import Terminal

pytestmark = pytest.mark.slow


def test_the_app_shows_what_the_browser_draws(saved):
    files = [saved(APP_STACKS), saved(FIVE_RUNS)]
    # Textual names these keys its own way, and has its own uses for Tab and Ctrl+p.
    groups = ["space", "* + j", "tab", "shift+tab", "ctrl+p", "escape ?", "escape ] ] [", "=", (5, 7), (28, 1)]
    driver = Driver(*files)
    drawn = [driver.press(group) for group in groups]
    painted = through_the_app(files, groups)
    assert [(screen.lines, screen.cursor) for screen in painted] == [(s.lines, s.cursor) for s in drawn]


def test_copying_reaches_the_clipboard(saved):
    (screen,) = through_the_app([saved(APP_STACKS)], ["2 y"])
    assert [text.split()[0] for _, text in screen.requests] == ["matmul"]


def test_ascii_only(saved):
    screens = through_the_app([saved(APP_STACKS + "main;計算 9\n"), "--ascii"], ["H", "4"])
    assert all(screen.text.isascii() and "matmul" in screen for screen in screens)


def test_a_background_search_is_painted_without_another_key(saved):
    with Terminal([*PROFWALK, saved(many_names("needle"))], 80, 24) as terminal:
        terminal.send("/needle")
        assert terminal.wait_for("1 match")
