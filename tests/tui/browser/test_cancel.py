"""A key that is cancelled leaves no trace, at whatever stage of its work."""

import random

import pytest
from driving import KEY_NAMES, PANE_KEY_NAMES, Driver
from support import APP_STACKS, FIXTURES

STEPS = FIXTURES / "traces/torch-stack-quotes-slow-step.json.gz"
KEYS = [*KEY_NAMES, *PANE_KEY_NAMES, *"ddfuxb}]1267", *["enter", "escape"] * 4]


@pytest.mark.parametrize("key", [*"dfmrbxzM1}/", "enter"])
def test_each_slow_key_can_be_cancelled_and_then_pressed_again(key):
    driver, undisturbed = Driver(STEPS), Driver(STEPS)
    before = driver.press("6")
    assert driver.cancel(key, at_stage=1)
    assert driver.screen() == before
    assert driver.press(key) == undisturbed.press(f"6 {key}") != before


def test_a_command_from_the_palette_comes_back_to_the_palette(saved):
    driver = Driver(saved(APP_STACKS))
    before = driver.press("j : d r o p")
    assert driver.cancel("enter", at_stage=1) and driver.screen() == before


@pytest.mark.parametrize(
    "files", [[STEPS], [FIXTURES / "gpu/straggler"], ["--demo"]], ids=["steps", "ranks", "demo"]
)
def test_cancelled_keys_change_nothing_that_later_keys_could_show(files):
    driver, undisturbed, generator, cancelled = Driver(*files), Driver(*files), random.Random(5), 0
    for key in generator.choices(KEYS, k=160):
        if driver.cancel(key, at_stage=generator.randint(1, 12)):
            cancelled += 1
        else:
            undisturbed.send(key)
        assert driver.screen() == undisturbed.screen(), key
    assert cancelled > 10
