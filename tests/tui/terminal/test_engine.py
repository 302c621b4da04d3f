"""Slow work can be cancelled, keeps the order of keys, and gives way to them where nobody asked for it."""

import queue
import sys
import time

import pytest
from driving import Driver
from many_runs import tables
from profwalk.tui.browser.browser import Browser
from profwalk.tui.terminal.engine import Engine
from support import APP_STACKS, study_of
from terminal import Terminal

# `r` never ends, after it has changed what is counted.
_WITH_AN_ENDLESS_KEY = """
import sys, time
from profwalk.tui.browser.state import State
from profwalk.tui.cli import main
transform = State.transform
def endless(state, verb, frame):
    transform(state, verb, frame)
    while verb == "recursion":
        time.sleep(0.01)
State.transform = endless
sys.exit(main())
"""


@pytest.mark.parametrize("key", ["\x1b", "\x03"], ids=["escape", "ctrl+c"])
def test_a_slow_key_shows_progress_and_is_cancelled_with_what_was_typed_behind_it(key, saved):
    with Terminal([sys.executable, "-c", _WITH_AN_ENDLESS_KEY, saved(APP_STACKS)], 80, 24) as terminal:
        terminal.wait_for("matmul")
        terminal.send("r2")
        terminal.wait_for("Esc cancel")
        terminal.send(key)
        terminal.wait_for("Cancelled")
        assert "recursion folded" not in terminal.text and "▾" in terminal.text
        terminal.send("u")
        terminal.wait_for("Nothing to undo")


def test_new_runs_give_way_to_a_key_and_are_taken_in_once(saved, monkeypatch):
    frames, attempts, add_runs = queue.SimpleQueue(), queue.SimpleQueue(), Browser.add_runs
    is_slow = True

    def slowly(browser, runs):
        add_runs(browser, runs)
        attempts.put(len(runs))
        while is_slow:
            time.sleep(0.01)

    monkeypatch.setattr(Browser, "add_runs", slowly)
    driver = Driver(saved(tables(3)))
    engine = Engine(lambda: frames.put(engine.frame), frames.put)
    engine.start(lambda: driver._browser)
    engine.take_runs(study_of(tables(2, first=3)).runs, in_place_of_others=False)
    assert attempts.get(timeout=30) == 2
    seen = queue.SimpleQueue()
    engine.take_input(lambda browser: seen.put(len(browser.state.study.runs)))
    assert seen.get(timeout=30) == 3
    is_slow = False
    while "5 runs" not in "".join(text for text, _ in frames.get(timeout=30)[0]):
        pass
    assert len(engine.browser.state.study.runs) == 5
