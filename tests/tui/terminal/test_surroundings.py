"""The environment and the signals around the real program, on a pty."""

import os
import re
import shlex
import signal
import termios

import pytest
from support import FIXTURES, PROFWALK
from terminal import Terminal

pytestmark = pytest.mark.slow

PROFILE = FIXTURES / "pyinstrument-ascii-show-all.txt"


def browser(**env):
    terminal = Terminal([*PROFWALK, PROFILE, "--source-root", FIXTURES], 80, 24, env)
    terminal.wait_for("? help")
    terminal.wait_for_app()
    return terminal


@pytest.mark.parametrize(("visual", "chosen"), [(True, "visual"), (False, "editor")])
def test_visual_comes_before_editor_unless_it_is_empty(tmp_path, visual, chosen):
    def leaves_mark(name):
        return shlex.join(["sh", "-c", f"touch {tmp_path / name}"])

    with browser(VISUAL=leaves_mark("visual") if visual else "", EDITOR=leaves_mark("editor")) as terminal:
        terminal.send("2o")
        terminal.wait_for(lambda _: terminal.output.count(b"\x1b[?1049h") == 2)
    assert os.listdir(tmp_path) == [chosen]


def test_an_empty_no_color_leaves_the_colours_on():
    with browser(NO_COLOR="") as terminal:
        assert re.search(rb"\x1b\[(\d+;)*3[1-6][;m]", bytes(terminal.output))


def test_an_exported_size_gives_way_to_the_terminal():
    with browser(COLUMNS="50", LINES="12") as terminal:
        terminal.wait_for(lambda text: "q quit" in text.splitlines()[23])
        terminal.resize(100, 30)
        terminal.wait_for(lambda text: "q quit" in text.splitlines()[29][80:])


def test_sighup_restores_the_terminal():
    with browser() as terminal:
        os.kill(terminal.pid, signal.SIGHUP)
        assert terminal.wait_for_exit() == 128 + signal.SIGHUP
        modes = dict(re.findall(rb"\x1b\[\?(1049|1000|25)([hl])", bytes(terminal.output)))
        assert modes == {b"1049": b"l", b"1000": b"l", b"25": b"h"}
        assert termios.tcgetattr(terminal.fd)[3] & termios.ECHO
