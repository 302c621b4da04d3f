import signal
import subprocess
import sys

import pytest
from support import FIXTURES

WRITER = """
import os, sys
from profwalk.tui.cli.output import write

def pieces():
    yield "half"
    os.kill(os.getpid(), int(sys.argv[1]))
    yield "never"

write(pieces(), "out.json")
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_an_export_leaves_no_file(tmp_path, ending):
    done = subprocess.run(
        [sys.executable, "-c", WRITER, str(ending.value)],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
    )
    assert done.returncode == 128 + ending and list(tmp_path.iterdir()) == []


def test_an_export_warns_where_freed_memory_is_lost(cli):
    path = FIXTURES / "torch-trace-shapes-memory.json"
    result = cli("export", path, "--format", "speedscope", "--metric", "memory")
    assert result.status == 0 and "warning" in result.err and "negative" in result.err.lower()


def test_a_run_that_a_focus_leaves_empty_is_not_exported(cli, saved):
    exported = cli("export", saved("main;f 1\n"), saved("main;g 1\n"), "--focus", "f").out
    assert cli("top", saved(exported), "--format", "json").json["total"] == 1
