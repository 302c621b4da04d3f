"""The screen that is painted before Textual is imported, and all the ways in which that phase can end."""

import os
import re
import shlex
import signal
import sys
import termios

import pyte
import pytest
from support import FIXTURES
from terminal import Terminal

pytestmark = pytest.mark.slow

PROFILE = FIXTURES / "pyinstrument-ascii-show-all.txt"
# Importing the app waits until a file exists, and fails if that holds anything.
HELD_BACK = """
import os, sys, time
gate = sys.argv.pop(1)
def hold(event, arguments):
    if event == "import" and arguments[0] == "textual.app":
        while not os.path.exists(gate):
            time.sleep(0.01)
        if os.path.getsize(gate):
            raise ImportError("no Textual")
sys.addaudithook(hold)
from profwalk.tui.terminal import launch
launch._FIRST_FRAME = 30
from profwalk.tui.cli import main
sys.exit(main())
"""


@pytest.fixture
def gate(tmp_path):
    (tmp_path / "held_back.py").write_text(HELD_BACK)
    return tmp_path / "gate"


def command(gate, *options):
    return [sys.executable, str(gate.with_name("held_back.py")), str(gate), str(PROFILE), *options]


def painted(words, **env):
    terminal = Terminal(words, 80, 24, env)
    terminal.wait_for("q quit")
    assert "%  checksum" in terminal.text
    return terminal


def is_restored(terminal):
    modes = dict(re.findall(rb"\x1b\[\?(1049|25|7)([hl])", bytes(terminal.output)))
    cooked = termios.ECHO | termios.ICANON | termios.ISIG
    input_modes, _, _, local_modes, *_ = termios.tcgetattr(terminal.fd)
    is_cooked = local_modes & cooked == cooked and input_modes & termios.ICRNL
    return is_cooked and modes == {b"1049": b"l", b"25": b"h", b"7": b"h"}


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}, {"LC_ALL": "C"}])
def test_no_cell_changes_as_textual_takes_over(gate, env):
    with painted(command(gate), **env) as terminal:
        terminal.settle()
        early = len(terminal.output)
        gate.touch()
        terminal.wait_for(lambda _: terminal.output.count(b"quit") > 1)
        terminal.settle()
    assert terminal.output.count(b"\x1b[?1049h") == 1
    screen = pyte.Screen(80, 24)
    stream = pyte.ByteStream(screen)

    def cells():
        return [[screen.buffer[y][x] for x in range(80)] for y in range(24)]

    stream.feed(bytes(terminal.output[:early]))
    first = cells()
    for piece in re.split(rb"(?=\x1b\[\d+;\d+H)|(?=\n)", bytes(terminal.output[early:])):
        stream.feed(piece)
        assert cells() == first


def test_keys_are_neither_echoed_nor_lost(gate):
    with painted(command(gate)) as terminal:
        terminal.settle()
        assert terminal.press("/compr\rf", patience=0.3)[0] == 0
        gate.touch()
        terminal.wait_for("focus compress")


def test_a_new_size_is_taken_up(gate):
    with painted(command(gate)) as terminal:
        terminal.resize(100, 30)
        gate.touch()
        terminal.wait_for(lambda text: "q quit" in text.splitlines()[29][80:])


@pytest.mark.parametrize("key", ["q", "\x03"])
def test_quitting(gate, key):
    with painted(command(gate)) as terminal:
        terminal.send(key)
        gate.touch()
        assert terminal.wait_for_exit() == 0 and is_restored(terminal)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal(gate, number):
    with painted(command(gate)) as terminal:
        os.kill(terminal.pid, number)
        assert terminal.wait_for_exit() == 128 + number and is_restored(terminal)


def test_an_error_is_told_on_the_shells_screen_and_keys_do_not_reach_the_shell(gate):
    script = f"{shlex.join(command(gate))}; echo status $?; read -t 0.1 -n 1 key; echo left=$key."
    with painted(["bash", "-c", script]) as terminal:
        terminal.press("jjj", patience=0.1)
        gate.with_suffix(".new").write_text("fail")
        gate.with_suffix(".new").rename(gate)
        assert terminal.wait_for_exit() == 0 and is_restored(terminal)
        assert re.search(rb"(?s)\x1b\[\?1049l.*no Textual.*status 1.*left=\.", bytes(terminal.output))


@pytest.mark.parametrize("before", ["", "trap '' HUP;"])
def test_a_dropped_connection(gate, before):
    with painted(["bash", "-c", f"{before} exec {shlex.join(command(gate))}"]) as terminal:
        terminal.hang_up()
        gate.touch()
        assert terminal.wait_for_exit() != 0


def test_ctrl_z_and_fg(gate):
    with Terminal(["bash", "--norc", "-i"], 80, 24, {"HISTFILE": os.devnull}) as terminal:
        terminal.send(shlex.join(command(gate)) + "\n")
        terminal.wait_for("q quit")
        terminal.send("\x1a")
        gate.touch()
        terminal.wait_for("Stopped")
        assert b"\x1b[?1049l" in terminal.output
        terminal.send("clear; fg\n")
        terminal.wait_for(lambda text: "Stopped" not in text and "q quit" in text)
        terminal.send("2")
        terminal.wait_for("↓self")
        terminal.send("q")
