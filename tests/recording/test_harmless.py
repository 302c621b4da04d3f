"""`profwalk run` changes nothing of how a program behaves or ends, and leaves nothing behind.

The programs run in $PROFWALK_PROGRAM_PYTHON, or else in this Python.
"""

import os
import shutil
import signal
import stat
import sys

import pytest
from programs import finished, needs_py_spy, profwalk, recording, samplers_of, seconds_in, started, wait_until
from support import PROFWALK, rows

pytestmark = pytest.mark.slow

PYTHON = os.environ.get("PROFWALK_PROGRAM_PYTHON", sys.executable)
CPROFILE = ["run", "--with", "cprofile"]
needs_prlimit = pytest.mark.skipif(not shutil.which("prlimit"), reason="no prlimit")


def test_the_status_outlasts_a_closed_pipe(saved, tmp_path):
    saved("input(); raise SystemExit(7)", "job.py")
    with started([*PROFWALK, *CPROFILE, PYTHON, "job.py"], tmp_path) as process:
        process.stdout.close()
        process.stderr.close()
        print(file=process.stdin, flush=True)
        assert process.wait(60) == 7 and list(tmp_path.glob("*.prof"))


@needs_prlimit
@pytest.mark.parametrize(
    ("program_limit", "said"), [("unlimited", "could not write old.prof: file too large"), (500, "disk is full")]
)
def test_a_full_disk_is_reported_and_keeps_the_old_file(saved, tmp_path, program_limit, said):
    old = saved("precious", "old.prof")
    program = ["prlimit", f"--fsize={program_limit}", PYTHON, "-Bc", "import json"]
    limited = ["prlimit", "--fsize=500:unlimited"]
    arguments = [*CPROFILE, "--force", "-o", "old.prof", "--", *program]
    result = profwalk(tmp_path, *arguments, under=limited, TMPDIR=str(tmp_path), PYTHONDONTWRITEBYTECODE="1")
    assert result.returncode == 1 and said in result.stderr
    assert old.read_text() == "precious" and os.listdir(tmp_path) == ["old.prof"]


@needs_py_spy
def test_sigkill_leaves_no_sampler_and_no_temporary_file(saved, tmp_path):
    saved("import os; print(os.getpid(), flush=True); input(); print('went on', flush=True)", "job.py")
    with started([*PROFWALK, "run", PYTHON, "job.py"], tmp_path, TMPDIR=str(tmp_path)) as process:
        pid = int(process.stdout.readline())
        (folder,) = tmp_path.glob("profwalk-*")
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700 and samplers_of(pid)
        process.kill()
        wait_until(lambda: not samplers_of(pid) and os.listdir(tmp_path) == ["job.py"])
        assert finished(process, "\n").stdout == "went on\n"


def test_sigterm_ends_a_program_in_a_long_call_into_c(saved, tmp_path):
    announcing = "map(os.write, [1], [b'%d\\n' % os.getpid()])"
    saved(f"import itertools, os; sum(itertools.chain({announcing}, range(10**15)))", "job.py")
    with started([*PROFWALK, *CPROFILE, PYTHON, "job.py"], tmp_path) as process:
        os.kill(int(process.stdout.readline()), signal.SIGTERM)
        result = finished(process)
    assert result.returncode == 128 + signal.SIGTERM and "could save nothing" in result.stderr


HANDLES_SIGTERM = """\
import os, signal, time
for _ in range(20):
    child = os.fork()
    if not child:
        time.sleep(60)
    os.kill(child, signal.SIGTERM)
    assert os.wait()[1] == signal.SIGTERM
def save_work(number, _):
    time.sleep(1.3)
    print("saved", flush=True)
    signal.signal(number, before)
    os.kill(os.getpid(), number)
assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
before = signal.signal(signal.SIGTERM, save_work)
assert before is signal.SIG_DFL
os.kill(os.getpid(), signal.SIGTERM)
time.sleep(60)
"""


def test_a_program_sees_no_handler_but_its_own_and_has_its_time(saved, tmp_path):
    result = profwalk(tmp_path, *CPROFILE, PYTHON, saved(HANDLES_SIGTERM, "job.py"))
    assert result.returncode == 128 + signal.SIGTERM and result.stdout.startswith("saved\n"), result.stderr
    assert rows(recording(result, tmp_path))["save_work"]["calls"] == 1


@pytest.mark.parametrize("recorder", [pytest.param("py-spy", marks=needs_py_spy), "cprofile", "torch"])
def test_no_module_of_the_users_is_run_or_hidden(saved, tmp_path, recorder):
    for name in ("profile", "cProfile", "pstats", "__future__", "signal", "types", "fcntl", "importlib", "ctypes"):
        saved("open('ran', 'w')", f"lib/{name}.py")
    loaded = "{name for name in sys.modules if '.' not in name} - set(sys.builtin_module_names)"
    saved(f"import sys; print(sorted({loaded}))", "job.py")
    # Without the site packages, whose .pth files import modules themselves.
    with started([PYTHON, "-m", "venv", "--without-pip", "bare"], tmp_path) as making:
        finished(making)
    program = ["sh", "-c", 'PYTHONPATH="$PYTHONPATH:lib" exec bare/bin/python job.py']
    with started(program, tmp_path) as alone:
        expected = finished(alone).stdout
    result = profwalk(tmp_path, "run", "--with", recorder, "--", *program)
    assert "'os'" in expected and result.stdout.startswith(expected) and not (tmp_path / "ran").exists()
    assert "Error" not in result.stderr


PROFILES_ITSELF = """\
import cProfile, sys, time
def work(): pass
def main():
    work()
    before, events = sys.getprofile(), []
    sys.setprofile(lambda frame, event, _: events.append(event) if frame.f_code.co_name == "work" else None)
    work()
    sys.setprofile(before)
    profiler = cProfile.Profile()
    profiler.enable()
    work(); work()
    profiler.disable()
    time.sleep(1)
    print(events, [each.callcount for each in profiler.getstats() if each.code is work.__code__])
main()
"""


def test_a_program_that_profiles_itself_keeps_its_own_results(saved, tmp_path):
    result = profwalk(tmp_path, *CPROFILE, PYTHON, saved(PROFILES_ITSELF, "job.py"))
    assert result.returncode == 0 and result.stdout.startswith("['call', 'return'] [2]\n"), result.stderr
    profile = recording(result, tmp_path)
    if "a profiler of its own" in result.stderr:  # before Python 3.12
        assert rows(profile)["work"]["calls"] == 1 and seconds_in(profile, "main") < 0.9
    else:
        assert rows(profile)["work"]["calls"] == 4 and seconds_in(profile, "main") >= 1
