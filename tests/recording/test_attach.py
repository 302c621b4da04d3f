"""`profwalk attach`, on real processes."""

import os
import signal
import sys
from pathlib import Path

import pytest
from profwalk.recording.refusals import denial
from programs import (
    UNREADABLE,
    WITHOUT_PTRACE,
    finished,
    needs_py_spy,
    needs_refusal,
    profwalk,
    recording,
    samplers_of,
    seconds_in,
    started,
    wait_until,
)
from support import PROFWALK, one
from terminal import Terminal

pytestmark = [pytest.mark.slow, needs_py_spy]

# It lets anyone trace it (PR_SET_PTRACER_ANY), for machines with Yama. A line of input moves it on.
SERVER = """\
import ctypes, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)
def first_phase():
    print("ready", flush=True)
    sys.stdin.readline()
def second_phase():
    sys.stdin.readline()
def serve():
    first_phase(); second_phase()
serve()
"""


@pytest.fixture
def server(saved, tmp_path):
    with started([sys.executable, saved(SERVER, "server.py")], tmp_path) as process:
        process.stdout.readline()
        yield process


def move_on(server):
    server.stdin.write("\n")
    server.stdin.flush()


def test_without_a_terminal_it_samples_saves_and_summarises(server, tmp_path):
    result = profwalk(tmp_path, "attach", server.pid, "--duration", 3, "--rate", 5)
    assert result.returncode == 0 and "first_phase" in result.stdout and server.poll() is None
    assert 2.9 < seconds_in(recording(result, tmp_path), "first_phase") < 4


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_shows_what_there_is(server, tmp_path, number):
    with started([*PROFWALK, "attach", server.pid, "--duration", 600], tmp_path) as process:
        assert "Ctrl+C" in process.stderr.readline()
        first = samplers_of(server.pid)
        wait_until(lambda: samplers_of(server.pid) != first)
        os.killpg(process.pid, number)
        result = finished(process)
    assert result.returncode == 0 and "first_phase" in result.stdout and server.poll() is None


def cursor_row(terminal):
    rows = range(2, terminal.screen.lines - 1)
    return next(terminal.screen.display[y] for y in rows if terminal.screen.buffer[y][30].reverse)


def test_live_in_place_with_a_pause(server, tmp_path):
    with Terminal([*PROFWALK, "attach", server.pid, "-o", "out.txt"], 80, 24, cwd=tmp_path) as terminal:
        terminal.wait_for(lambda text: "first_phase" in text and "live" in text)
        terminal.send("2g")
        terminal.wait_for(lambda text: "↓self" in text and "first_phase" in cursor_row(terminal))
        move_on(server)
        # Until the new function has overtaken the one under the cursor.
        terminal.wait_for(
            lambda text: (
                0 < text.find("second_phase", text.find("↓self")) < text.find("first_phase", text.find("↓self"))
            )
        )
        terminal.settle(0.1)
        assert "first_phase" in cursor_row(terminal) and "runs" not in terminal.text.splitlines()[0]

        terminal.send("p")
        terminal.wait_for("paused")
        wait_until(lambda: not samplers_of(server.pid))
        terminal.settle(0.3)
        assert terminal.settle(1.5) == 0
        terminal.send("p")
        terminal.wait_for("live")

        move_on(server)
        terminal.wait_for("ended")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0 and b"saved out.txt" in terminal.output
    assert seconds_in(one(tmp_path / "out.txt"), "second_phase") > 0.5


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_target_goes_on_and_nothing_stays_behind_when_profwalk_is_killed(server, tmp_path, number):
    with Terminal([*PROFWALK, "attach", server.pid, "-o", "out.txt"], 80, 24, cwd=tmp_path) as terminal:
        terminal.wait_for("first_phase")
        os.kill(terminal.pid, number)
        terminal.wait_for_exit()
    wait_until(lambda: not samplers_of(server.pid))
    assert (tmp_path / "out.txt").exists() == (number == signal.SIGTERM)
    assert finished(server, "\n\n").returncode == 0


@pytest.mark.parametrize("trap", ["-", ""], ids=["with SIGHUP", "with no signal"])
def test_the_recording_is_kept_when_the_terminal_goes(server, tmp_path, trap):
    command = ["sh", "-c", f'trap "{trap}" HUP; exec "$@"', "sh", *PROFWALK, "attach", server.pid, "-o", "out.txt"]
    with Terminal(command, 80, 24, cwd=tmp_path) as terminal:
        terminal.wait_for("first_phase")
        terminal.hang_up()
        assert terminal.wait_for_exit() == 128 + signal.SIGHUP
    assert seconds_in(one(tmp_path / "out.txt"), "first_phase") >= 1 and not samplers_of(server.pid)


def test_the_targets_script_is_never_replaced(server, tmp_path):
    os.link(tmp_path / "server.py", tmp_path / "out")
    result = profwalk(tmp_path, "attach", server.pid, "--force", "-o", "out")
    assert result.returncode == 1 and "never replaced" in result.stderr


def test_a_process_that_is_gone_or_is_no_python(tmp_path):
    with started(["sleep", "60"], tmp_path) as other:
        result = profwalk(tmp_path, "attach", other.pid)
        assert result.returncode == 1 and ("no CPython" in result.stderr or "ptrace" in result.stderr)
        other.kill()
        wait_until(lambda: "\tZ" in Path(f"/proc/{other.pid}/status").read_text())
        result = profwalk(tmp_path, "attach", other.pid)
    assert result.returncode == 1 and f"there is no process {other.pid}" in result.stderr
    assert not os.listdir(tmp_path)


@needs_refusal
def test_a_refusal_names_ptrace_and_a_remedy(saved, tmp_path):
    with started([sys.executable, saved(UNREADABLE + SERVER, "server.py")], tmp_path) as process:
        process.stdout.readline()
        result = profwalk(tmp_path, "attach", process.pid, under=WITHOUT_PTRACE)
    assert result.returncode == 1 and "ptrace" in result.stderr and result.stderr.count("\n") == 1
    assert "sudo" in result.stderr or "SYS_PTRACE" in result.stderr


@pytest.mark.parametrize(
    ("facts", "remedy"),
    [
        ({"yama": "1"}, "sysctl kernel.yama.ptrace_scope=0"),
        ({"yama": "3", "may_trace_any": True}, "until this machine restarts"),
        ({"yama": "1", "is_other_users": True}, "another user's"),
        ({"yama": "1", "in_container": True}, "--cap-add SYS_PTRACE"),
        ({"in_container": True, "may_trace_any": True}, "seccomp"),
    ],
)
def test_each_cause_has_its_remedy(facts, remedy):
    assert remedy in denial(
        **{"is_other_users": False, "may_trace_any": False, "yama": "", "in_container": False, **facts}
    )
