"""What `run` records beside stacks, on real programs. The rules are tested on saved recordings."""

import json
import sys
from importlib.util import find_spec

import pytest
from programs import needs_py_spy, profwalk, recording

pytestmark = pytest.mark.slow

STATES = """\
import threading, time
def compute(seconds):
    end = time.time() + seconds
    while time.time() < end: pass
def nap():
    time.sleep(0.6)
def contend():
    for _ in range(150): time.sleep(0.0001)
def hog():
    while True: pass
nap(); compute(0.6)
threading.Thread(target=hog, daemon=True).start()
contend()
"""


def share(profile, name, key):
    rows = [values for frame, values in profile.rows if frame.name == name]
    return sum(values[key] for values in rows) / sum(values["total"] for values in rows)


@needs_py_spy
def test_each_sample_tells_computing_waiting_and_the_gil_apart(saved, tmp_path):
    profile = recording(profwalk(tmp_path, "run", saved(STATES, "job.py")), tmp_path)
    for name, key in (("compute", "total_cpu"), ("nap", "total_wait"), ("contend", "total_gil")):
        assert share(profile, name, key) > 0.4, name


@needs_py_spy
def test_an_await_belongs_to_its_coroutine_and_leaves_no_frame_in_a_traceback(saved, tmp_path):
    script = "import asyncio\nasync def fetch():\n    await asyncio.sleep(1)\n    raise ValueError\n"
    result = profwalk(tmp_path, "run", saved(f"{script}asyncio.run(fetch())", "job.py"))
    assert share(recording(result, tmp_path), "fetch", "total_wait") > 0.9
    assert "ValueError" in result.stderr and "sitecustomize" not in result.stderr


@pytest.mark.skipif(not find_spec("memray"), reason="no memray")
@pytest.mark.parametrize(("keep", "bound"), [("kept.append", "leak"), ("len", None)])
def test_memray_finds_the_line_that_leaks(saved, tmp_path, keep, bound):
    script = f"import time\nkept = [bytes(9_000_000)]\ndef handle():\n    {keep}(bytes(20_000))\n"
    saved(f"{script}for _ in range(400): handle(); time.sleep(0.002)", "job.py")
    result = profwalk(tmp_path, "run", "--with", "memray", "--format", "json", sys.executable, "job.py")
    summary = json.loads(result.stdout)
    assert summary.get("verdict", {}).get("bound") == bound and "job.py:2" in str(summary["findings"])
    assert ("handle job.py:4" in summary["findings"][0]["text"]) == bool(bound)


def test_a_program_without_memray_is_told_how_to_get_it(saved, tmp_path):
    saved("raise ImportError", "site/memray.py")
    words = "run", "--with", "memray", "--", "sh", "-c", f'PYTHONPATH="$PYTHONPATH:site" {sys.executable} -c pass'
    result = profwalk(tmp_path, *words)
    assert result.returncode == 1 and "pip install" in result.stderr
