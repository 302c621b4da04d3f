"""`profwalk run`, on real programs."""

import json
import os
import shlex
import signal
import sys
import time

import pytest
from programs import (
    JOB,
    UNREADABLE,
    WITHOUT_PTRACE,
    finished,
    has_recorder_frames,
    needs_py_spy,
    needs_refusal,
    profwalk,
    recording,
    saved_files,
    seconds_in,
    started,
)
from support import PROFWALK, one, rows
from terminal import Terminal

pytestmark = pytest.mark.slow

each_recorder = pytest.mark.parametrize("recorder", [pytest.param("py-spy", marks=needs_py_spy), "cprofile"])
ENDLESS = f"{JOB}print('ready', flush=True)\nwhile True: slow()\n"


def with_site(folder):
    return os.pathsep.join(filter(None, [str(folder / "site"), os.getenv("PYTHONPATH")]))


@pytest.fixture
def job(saved):
    return saved(JOB, "job.py")


@each_recorder
def test_a_script_is_recorded_saved_and_summarised(job, tmp_path, recorder):
    result = profwalk(tmp_path, "run", "--with", recorder, "job.py")
    profile = recording(result, tmp_path)
    assert result.returncode == 0 and "slow" in result.stdout
    assert profile.tree is None or profile.tree.frame_at(0).kind != "thread"
    assert 0.2 < seconds_in(profile, "slow") < 5 and not has_recorder_frames(profile)
    line = {"py-spy": 4, "cprofile": 2}[recorder]
    assert ("slow", str(job), line) in [frame[:3] for frame in profile.rows.frames]


@pytest.mark.parametrize("command", [["-m", "job"], ["--", sys.executable, "-m", "job"], ["job.py"]], ids=str)
def test_the_arguments_are_the_programs_and_meet_no_shell(saved, tmp_path, command):
    saved("import json, sys; print(json.dumps([__name__, *sys.argv[1:]]))", "job.py")
    words = ["-o", "x", "--help", "--", "top", "$(touch made); *", ""]
    result = profwalk(tmp_path, "run", "--with", "cprofile", *command, *words)
    assert json.loads(result.stdout.splitlines()[0]) == ["__main__", *words]
    assert not (tmp_path / "made").exists()


@each_recorder
def test_the_program_keeps_its_streams_and_its_status(saved, tmp_path, recorder):
    saved(f"{JOB}import sys\nprint(sys.stdin.read().upper())\nprint('oh', file=sys.stderr)\nsys.exit(7)", "job.py")
    result = profwalk(tmp_path, "run", "--with", recorder, "job.py", given="hello")
    assert result.returncode == 7 and result.stdout.startswith("HELLO\n") and "slow" in result.stdout
    assert result.stderr.startswith("oh\n") and "job.py exited with status 7" in result.stderr


@each_recorder
def test_the_program_finds_its_python_as_it_would_without_profwalk(saved, tmp_path, recorder, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    saved("mark = 'own'", "site/sitecustomize.py")
    saved("mark = 'own too'", "profile.py")
    script = "import os, profile, sitecustomize, sys\n"
    saved(
        f"{script}print(sys.path, profile.mark, sitecustomize.mark, os.getenv('OPENBLAS_NUM_THREADS'))", "job.py"
    )
    path = with_site(tmp_path)
    with started([sys.executable, "job.py"], tmp_path, PYTHONPATH=path) as alone:
        expected = finished(alone).stdout
    result = profwalk(tmp_path, "run", "--with", recorder, sys.executable, "job.py", PYTHONPATH=path)
    assert expected.endswith("own too own None\n") and result.stdout.startswith(expected)


@needs_py_spy
def test_a_slow_launcher_is_no_second_process(job, saved, tmp_path):
    saved("import os, sys, time\ntime.sleep(1)\nos.execv(sys.executable, [sys.executable, 'job.py'])", "shim.py")
    profile = recording(profwalk(tmp_path, "run", "--", sys.executable, "-I", "shim.py"), tmp_path)
    assert seconds_in(profile, "slow") > 0.2 and profile.tree.frame_at(0).kind != "thread"


@needs_py_spy
def test_subprocesses_are_recorded_whatever_their_command_lines_hold(job, saved, tmp_path):
    child = "import job; job.slow()\n# a 12\n"
    saved(f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])", "parent.py")
    profile = recording(profwalk(tmp_path, "run", "parent.py"), tmp_path)
    roots = [profile.tree.frame_at(node).name for node in range(len(profile.tree)) if not profile.tree.depth[node]]
    assert len(roots) == 2 and all(name.startswith("process ") for name in roots)
    assert seconds_in(profile, "slow") > 0.2 and not profile.warnings


@needs_py_spy
def test_stacks_that_change_quickly_are_read_whole(saved, tmp_path):
    saved("import json\nfor _ in range(30_000): json.loads(json.dumps(list(range(100))))", "job.py")
    (path,) = saved_files(profwalk(tmp_path, "run", "--rate", 500, "-o", "out.collapsed", "job.py"), tmp_path)
    loading = [line for line in path.read_text().splitlines() if ";loads (" in line]
    assert loading and not any("encoder.py" in line for line in loading)


@needs_py_spy
def test_a_pools_workers_are_one_thread_each_and_its_bystander_is_left_out(saved, tmp_path):
    pool = (
        "import multiprocessing as mp\nif __name__ == '__main__':\n    mp.get_context('spawn').Pool(1).apply(slow)"
    )
    saved(JOB + pool, "job.py")
    (path,) = saved_files(profwalk(tmp_path, "run", "-o", "out.collapsed", "job.py"), tmp_path)
    threads = {tuple(line.split(";")[:2]) for line in path.read_text().splitlines() if "slow (" in line}
    assert sorted(process.partition(":")[2] for process, _ in threads) == [
        '"multiprocessing worker"',
        '"python3 job.py"',
    ]
    assert "resource_tracker import" not in path.read_text()


@each_recorder
def test_pythons_that_a_shell_script_starts_late_and_in_turn(job, saved, tmp_path, recorder):
    saved(JOB.replace("slow", "later"), "second.py")
    script = f"sleep 0.5; {sys.executable} job.py; exec {sys.executable} second.py"
    profile = recording(profwalk(tmp_path, "run", "--with", recorder, "--", "sh", "-c", script), tmp_path)
    assert seconds_in(profile, "slow") > 0.2 and seconds_in(profile, "later") > 0.2


@needs_py_spy
def test_a_python_that_ignores_its_environment(saved, tmp_path):
    saved(JOB + "slow(); slow(); slow()", "job.py")
    assert seconds_in(recording(profwalk(tmp_path, "run", sys.executable, "-I", "job.py"), tmp_path), "slow") > 0.2
    result = profwalk(tmp_path, "run", "--with", "cprofile", sys.executable, "-I", "-c", "pass")
    assert result.returncode == 1 and "nothing was recorded" in result.stderr and "-I" in result.stderr


@needs_py_spy
@needs_refusal
def test_where_ptrace_is_refused_the_same_run_uses_cprofile(saved, tmp_path):
    saved(UNREADABLE, "site/sitecustomize.py")
    saved(f"print('began')\n{JOB}", "job.py")
    result = profwalk(tmp_path, "run", "job.py", under=WITHOUT_PTRACE, PYTHONPATH=with_site(tmp_path))
    assert "recording with cProfile" in result.stderr and "ptrace" in result.stderr
    assert result.stdout.count("began") == 1 and rows(recording(result, tmp_path))["slow"]["calls"] == 1


@pytest.mark.parametrize("end", ["raise ValueError", "import os; os._exit(1)", "import os; os.fork(); exit(1)"])
def test_cprofile_is_saved_however_the_program_ends(saved, tmp_path, end):
    saved(JOB + end, "job.py")
    result = profwalk(tmp_path, "run", "--with", "cprofile", "job.py")
    profile = recording(result, tmp_path)
    assert result.returncode == 1 and rows(profile)["slow"]["calls"] == 1 and not has_recorder_frames(profile)


@each_recorder
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_program_and_keeps_the_recording(saved, tmp_path, recorder, number):
    saved(ENDLESS, "job.py")
    with started([*PROFWALK, "run", "--with", recorder, "job.py"], tmp_path) as process:
        process.stdout.readline()
        process.send_signal(number)
        result = finished(process)
    assert result.returncode == 128 + number and f"was ended by {number.name}" in result.stderr
    assert seconds_in(recording(result, tmp_path), "slow") > 0.2
    assert ("slow" in result.stdout) == (number == signal.SIGINT)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once_whether_sent_to_profwalk_or_its_group(saved, tmp_path, send):
    script = "import signal, time\nsignal.signal(signal.SIGUSR1, lambda *_: print('got it', flush=True))\n"
    saved(f"{script}print('ready', flush=True)\ninput()", "job.py")
    with started([*PROFWALK, "run", "--with", "cprofile", "job.py"], tmp_path) as process:
        process.stdout.readline()
        send(process.pid, signal.SIGUSR1)
        assert process.stdout.readline() == "got it\n"
        time.sleep(0.6)
        process.stdin.write("\n")
        process.stdin.flush()
        assert "got it" not in process.stdout.read()


def test_a_program_that_outlasts_ctrl_c_is_ended_when_asked_again(saved, tmp_path):
    saved(f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n{ENDLESS}", "job.py")
    with started([*PROFWALK, "run", "--with", "cprofile", "job.py"], tmp_path) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert "Ctrl+C again" in process.stderr.readline()
        os.killpg(process.pid, signal.SIGINT)
        result = finished(process)
    assert "was ended by SIGTERM" in result.stderr and "slow" in result.stdout


@needs_py_spy
def test_a_program_too_short_to_sample_still_succeeds_and_is_saved(tmp_path):
    result = profwalk(tmp_path, "run", "--rate", 1, sys.executable, "-c", "import os; os._exit(0)")
    assert result.returncode == 0 and recording(result, tmp_path).format == "profwalk"


def test_an_existing_file_is_kept_unless_forced(saved, tmp_path):
    kept = saved("precious", "out.prof")
    saved("print('ran')", "job.py")
    result = profwalk(tmp_path, "run", "--with", "cprofile", "-o", "out.prof", "job.py")
    assert result.returncode == 1 and "--force" in result.stderr and not result.stdout
    assert kept.read_text() == "precious"
    profwalk(tmp_path, "run", "--with", "cprofile", "-o", "out.prof", "--force", "job.py")
    assert one(kept).format == "pstats"


def test_a_file_that_appears_during_the_run_is_kept_too(saved, tmp_path):
    saved("open('out.prof.gz', 'w').write('precious')", "job.py")
    result = profwalk(tmp_path, "run", "--with", "cprofile", "-o", "out.prof.gz", "job.py")
    assert (tmp_path / "out.prof.gz").read_text() == "precious"
    assert saved_files(result, tmp_path) == [tmp_path / "out-2.prof.gz"] and recording(result, tmp_path)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ([], 2, "name a command"),
        (["missing.py"], 1, "missing.py: no such file"),
        (["no-such-program"], 1, "command not found"),
        (["-o", "missing/out", "job.py"], 1, "no such folder"),
        (["true"], 1, "nothing was recorded"),
    ],
)
def test_what_cannot_be_recorded_says_why(job, tmp_path, words, status, said):
    result = profwalk(tmp_path, "run", *words)
    assert result.returncode == status and said in result.stderr and "Traceback" not in result.stderr
    assert os.listdir(tmp_path) == ["job.py"]


def test_a_script_given_as_a_profile_suggests_run(cli, job):
    result = cli(job)
    assert result.status == 1 and "profwalk run" in result.err


@needs_py_spy
def test_on_a_terminal_the_program_reads_keys_and_then_v_shows_the_slow_line(saved, tmp_path):
    saved(f"{JOB}print(input('name? ') * 2)\nexit(3)", "elsewhere/job.py")
    with Terminal([*PROFWALK, "run", "elsewhere/job.py"], 80, 24, cwd=tmp_path) as terminal:
        terminal.send("ab\r")
        terminal.wait_for("? help")
        assert b"abab" in terminal.output and "exited with status 3" in terminal.text
        terminal.send("v")
        terminal.wait_for("while time.time() - started < 0.5")
        terminal.send("\x03")
        assert terminal.wait_for_exit() == 3


@each_recorder
def test_ctrl_c_on_a_terminal_opens_what_there_is(saved, tmp_path, recorder):
    saved(ENDLESS, "job.py")
    with Terminal([*PROFWALK, "run", "--with", recorder, "job.py"], 80, 24, cwd=tmp_path) as terminal:
        terminal.wait_for("ready")
        terminal.send("\x03")
        terminal.wait_for(lambda text: "? help" in text and "slow" in text)
        assert terminal.output.count(b"KeyboardInterrupt") == 1


# As one that restores the terminal first. The shell must not get the terminal back before that.
SLOW_TO_STOP = """\
import os, signal
def stop(number, _):
    time.sleep(0.2)
    os.write(1, b"tidied")
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
signal.signal(signal.SIGTSTP, stop)
"""


@each_recorder
def test_ctrl_z_stops_the_program_and_fg_takes_it_up(saved, tmp_path, recorder):
    saved(f"{JOB}{SLOW_TO_STOP}print('ready')\nprint('got', input())", "job.py")
    with Terminal(["bash", "--norc", "-i"], 80, 24, {"HISTFILE": os.devnull}, tmp_path) as terminal:
        terminal.send(shlex.join([*PROFWALK, "run", "--with", recorder, "job.py"]) + "\n")
        terminal.wait_for("ready")
        terminal.send("\x1a")
        terminal.wait_for("Stopped")
        assert b"tidied" in terminal.output
        terminal.send("fg\n")
        terminal.settle(0.5)
        terminal.send("this\n")
        terminal.wait_for("? help")
        assert b"got this" in terminal.output
        terminal.send("q")
