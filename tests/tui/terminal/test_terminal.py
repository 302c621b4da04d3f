"""The real program on a pty."""

import os
import re
import shlex
import signal
import termios
import time

import pytest
from support import FIXTURES, PROFWALK, torch_table
from terminal import Terminal

pytestmark = pytest.mark.slow

PROFILE = FIXTURES / "pyinstrument-ascii-show-all.txt"
COMMAND = shlex.join(PROFWALK)


def browser(*arguments, **env):
    terminal = Terminal([*PROFWALK, *arguments], 80, 24, env)
    terminal.wait_for("? help")
    terminal.wait_for_app()
    return terminal


def shell(script, **env):
    return Terminal(["bash", "-c", script], 80, 24, env)


def is_sane(terminal):
    is_cooked = (
        termios.tcgetattr(terminal.fd)[3] & (termios.ECHO | termios.ICANON) == termios.ECHO | termios.ICANON
    )
    modes = dict(re.findall(rb"\x1b\[\?(1049|1000|25)([hl])", bytes(terminal.output)))
    return is_cooked and modes == {b"1049": b"l", b"1000": b"l", b"25": b"h"}


@pytest.mark.parametrize("key", ["q", "\x03"])
def test_a_pipe_takes_keys_and_quitting_restores_the_terminal(key):
    with shell(f"cat {PROFILE} | {COMMAND} 2>/dev/null") as terminal:
        terminal.wait_for("%  checksum")
        terminal.send("H")
        terminal.wait_for("encode › checksum")
        terminal.send(key)
        assert terminal.wait_for_exit() == 0 and is_sane(terminal)


def test_keys_typed_ahead_keep_their_meaning():
    with Terminal([*PROFWALK, PROFILE], 80, 24) as terminal:
        terminal.send("/seq\x1b2\x1b[Bc\x1bf")
        assert terminal.wait_for("focus compress")


def test_a_key_soon_after_esc_and_a_sequence_in_two_pieces():
    with browser(PROFILE) as terminal:
        for piece in ("/", "\x1b", "2", "\x1b", "[B", "f"):
            terminal.send(piece)
            time.sleep(0.01)
        assert terminal.wait_for("focus compress")


def test_a_slow_terminal_is_not_sent_frames_that_it_has_no_time_for():
    with browser("--demo") as terminal:
        terminal.press("E", quiet=0.2)
        terminal.screen.answer, answers = (lambda data: answers.append(data)), []
        sent = sum(terminal.press("\x04", quiet=0.005, patience=0.01)[0] for _ in range(40))
        assert sent < 30_000
        terminal.screen.answer = terminal.send
        terminal.send(b"".join(answers) + b"g")
        terminal.wait_for("▾ train.py")


def test_idle_sends_nothing_and_a_move_little():
    with browser(PROFILE) as terminal:
        terminal.settle(0.3)
        assert 0 < terminal.press("j", quiet=0.2)[0] < 1000
        terminal.press("/c", quiet=0.3)
        assert terminal.settle(0.7) == 0


def test_resize():
    with browser(PROFILE) as terminal:
        terminal.resize(40, 10)
        terminal.send("H")
        terminal.wait_for(lambda text: "q quit" in text.splitlines()[9] and "› checksum" in text)


def colour_codes(terminal):
    return {int(n) for codes in re.findall(rb"\x1b\[([\d;]+)m", bytes(terminal.output)) for n in codes.split(b";")}


def test_sixteen_colours_or_none():
    for env, most in (({"COLORTERM": "truecolor"}, 107), ({"NO_COLOR": "1"}, 29)):
        with browser(PROFILE, **env) as terminal:
            terminal.press("4", quiet=0.2)
            codes = colour_codes(terminal) - {39, 49}
            assert 7 in codes and max(codes) <= most and not codes & {38, 48}


@pytest.mark.parametrize("env", [{"LC_ALL": "C"}, {"LANG": "C"}, {"LANG": "de_DE.ISO-8859-1"}])
def test_ascii_where_the_locale_is_not_utf8(env):
    with browser(PROFILE, **env) as terminal:
        assert terminal.output.isascii() and "###" in terminal.text


def test_mouse_motion_is_never_asked_for():
    with browser(PROFILE) as terminal, browser(PROFILE, "--no-mouse") as without:
        assert b"?1000h" in terminal.output and not re.search(rb"\?100[23]h", bytes(terminal.output))
        assert b"?1000h" not in without.output
        terminal.send("\x1b[<0;12;2M\x1b[<0;12;2m")
        terminal.wait_for("↓self")


def test_a_dumb_terminal_gets_print():
    with Terminal([*PROFWALK, PROFILE], env={"TERM": "dumb"}) as terminal:
        assert terminal.wait_for_exit() == 0 and "checksum" in terminal.text and b"\x1b" not in terminal.output


def test_bad_input_is_one_line_even_when_it_comes_late(tmp_path):
    os.mkfifo(tmp_path / "rest")
    with shell(f"(echo hello; cat {tmp_path}/rest) | {COMMAND}") as terminal:
        terminal.wait_for("q quits")
        (tmp_path / "rest").write_text("")
        assert terminal.wait_for_exit() == 1 and is_sane(terminal)
        assert (
            terminal.output.rpartition(b"\x1b[?1049l")[2].count(b"\n") == 1
            and b"no profile found" in terminal.output
        )


def test_a_file_that_is_read_beside_the_start_up(saved):
    log = "a line of the program's own output\n" * 10_000
    with browser(saved(log + PROFILE.read_text())) as terminal:
        assert "%  checksum" in terminal.text
    with Terminal([*PROFWALK, saved(log)]) as terminal:
        assert terminal.wait_for_exit() == 1 and terminal.output.count(b"no profile found") == 1


def test_a_long_load_lets_the_progress_bar_come_first(saved):
    with browser(saved("main;work 1\n" * 800_000)) as terminal:
        assert b"Reading" in terminal.output and "800,000 samples" in terminal.text


def test_q_ends_a_load():
    with shell(f"{COMMAND} <(echo start; exec sleep 30)") as terminal:
        terminal.wait_for("Reading")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0


@pytest.mark.parametrize("before", ["", "trap '' HUP;"])
def test_a_dropped_connection_ends_the_process(before):
    with shell(f"{before} exec {COMMAND} {PROFILE}") as terminal:
        terminal.wait_for("q quit")
        terminal.hang_up()
        assert terminal.wait_for_exit() != 0


def test_sigterm_restores_the_terminal():
    with browser(PROFILE) as terminal:
        os.kill(terminal.pid, signal.SIGTERM)
        assert terminal.wait_for_exit() == 143 and is_sane(terminal)


@pytest.mark.parametrize(
    "command",
    [f"{COMMAND} {PROFILE}", f"(cat {PROFILE}; sleep 0.1) | {COMMAND}", f"sh -c '{COMMAND} {PROFILE}; true'"],
)
def test_ctrl_z_and_fg(command):
    with Terminal(["bash", "--norc", "-i"], 80, 24, {"HISTFILE": os.devnull}) as terminal:
        terminal.send(command + "\n")
        terminal.wait_for("q quit")
        terminal.send("\x1a")
        terminal.wait_for("Stopped")
        assert b"\x1b[?1049l" in terminal.output
        terminal.send("bg; sleep 0.2; clear; fg\n")
        terminal.wait_for(lambda text: "Stopped" not in text and "q quit" in text)
        terminal.send("2")
        terminal.wait_for("↓self")
        terminal.send("q")


def test_ctrl_z_without_a_shell_to_return_to_goes_on():
    with browser(PROFILE) as terminal:
        terminal.send("\x1a")
        terminal.wait_for(lambda _: terminal.output.count(b"\x1b[?1049h") == 2)
        terminal.send("2")
        terminal.wait_for("↓self")


def test_the_editor_gets_the_line_and_no_shell(tmp_path):
    folder = tmp_path / "a $(b); c"
    folder.mkdir()
    (folder / "workload.py").write_text((FIXTURES / "workload.py").read_text())
    editor = shlex.join(["sh", "-c", f'printf "%s\\n" "$@" > {tmp_path}/arguments', "editor"])
    with browser(PROFILE, "--source-root", folder, EDITOR=editor) as terminal:
        terminal.send("2o")
        terminal.wait_for(lambda _: terminal.output.count(b"\x1b[?1049h") == 2)
        terminal.send("y")
        terminal.wait_for("Copied")
        terminal.wait_for(lambda _: b"\x1b]52;c;" in terminal.output)
        assert (tmp_path / "arguments").read_text() == f"+8\n{folder}/workload.py\n"


def test_follow(saved):
    log = saved("")
    with Terminal([*PROFWALK, "--follow", log], 80, 24) as terminal:
        terminal.wait_for("Waiting")
        for count in (1, 2):
            with open(log, "a") as file:
                file.write(torch_table([("mm", 5, 5, 1)]) * count)
            terminal.wait_for("3 runs" if count == 2 else "%  mm")
