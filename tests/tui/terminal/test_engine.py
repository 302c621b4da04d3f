"""Slow work can be cancelled, keeps the order of keys, and gives way to them where nobody asked for it."""

import queue
import sys
import time

import pytest
from driving import Driver
from many_runs import tables
from profwalk.model import cancelling
from profwalk.tui.terminal.engine import Engine
from support import APP_STACKS, study_of
from terminal import Terminal

# Folding recursion never ends.
_WITH_AN_ENDLESS_KEY = """
import sys, time
from profwalk.analysis.views import stages
from profwalk.model import cancelling
from profwalk.tui.cli import main
def endless(tree):
    while True:
        time.sleep(0.01)
        cancelling.check()
stages.fold_recursion = endless
sys.exit(main())
"""


@pytest.mark.slow
@pytest.mark.parametrize("key", ["\x1b", "\x03"], ids=["escape", "ctrl+c"])
def test_a_slow_key_shows_progress_and_is_cancelled_with_what_was_typed_behind_it(key, saved):
    with Terminal([sys.executable, "-c", _WITH_AN_ENDLESS_KEY, saved(APP_STACKS)], 80, 24) as terminal:
        terminal.wait_for("matmul")
        before = terminal.text
        terminal.send("r2")
        terminal.wait_for("Esc cancel")
        terminal.send(key)
        terminal.wait_for("q quit")
        assert terminal.text == before
        terminal.send("u")
        terminal.wait_for("Nothing to undo")


def test_new_runs_give_way_to_a_key_and_are_taken_in_once(saved):
    frames, attempts = queue.SimpleQueue(), queue.SimpleQueue()
    is_slow = True

    def slowly(lens, _):
        attempts.put(len(lens.study.runs))
        while is_slow:
            time.sleep(0.01)
            cancelling.check()

    driver = Driver(saved(tables(3)))
    driver._browser.state.prepare = slowly
    engine = Engine(lambda: frames.put(engine.frame), frames.put)
    engine.start(lambda: driver._browser)
    engine.take_runs(study_of(tables(2, first=3)).runs, in_place_of_others=False)
    assert attempts.get(timeout=30) == 5
    seen = queue.SimpleQueue()
    engine.take_input(lambda browser: seen.put(len(browser.state.study.runs)))
    assert seen.get(timeout=30) == 3
    is_slow = False
    while "5 runs" not in "".join(text for text, _ in frames.get(timeout=30)[0]):
        pass
    assert len(engine.browser.state.study.runs) == 5
