import os
import signal
import stat
import subprocess
import sys

import pytest
from profwalk.tui.cli.output import write
from profwalk.tui.errors import UsageError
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


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_an_export_leaves_no_file(tmp_path, ending):
    done = subprocess.run(
        [sys.executable, "-c", WRITER, str(ending.value)],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
    )
    assert done.returncode == 128 + ending and list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("named", ["kept", "folder/..", "hard", "soft", "folder", "-"])
def test_an_input_is_never_written_over(saved, tmp_path, monkeypatch, named):
    monkeypatch.chdir(tmp_path)
    kept = saved("precious", "kept")
    os.mkdir("folder")
    os.link("kept", "hard")
    os.symlink("kept", "soft")
    os.symlink("../kept", "folder/link")
    stdin = os.dup(0)
    try:
        with kept.open() as file:
            os.dup2(file.fileno(), 0)
        for output in ("kept", "hard", "soft"):
            with pytest.raises(UsageError, match="is an input"):
                write(["new"], output, ["missing", named])
    finally:
        os.dup2(stdin, 0)
        os.close(stdin)
    assert kept.read_text() == "precious"


@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_a_file_is_replaced_whole_or_not_at_all(saved, tmp_path, monkeypatch, has_unnamed_files):
    def pieces():
        yield "half"
        assert all(stat.S_IMODE(path.stat().st_mode) == 0o600 for path in tmp_path.glob(".*"))
        raise OSError(28, "No space left on device")

    if not has_unnamed_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    old = saved("precious", "old")
    old.chmod(0o640)
    with pytest.raises(OSError, match=r"No space left.*old"):
        write(pieces(), str(old))
    assert old.read_text() == "precious" and os.listdir(tmp_path) == ["old"]
    write(["new"], str(old))
    assert old.read_text() == "new" and stat.S_IMODE(old.stat().st_mode) == 0o640
    assert os.listdir(tmp_path) == ["old"]


def test_an_export_warns_where_freed_memory_is_lost(cli):
    path = FIXTURES / "torch-trace-shapes-memory.json"
    result = cli("export", path, "--format", "speedscope", "--metric", "memory")
    assert result.status == 0 and "warning" in result.err and "negative" in result.err.lower()


def test_a_run_that_a_focus_leaves_empty_is_not_exported(cli, saved):
    exported = cli("export", saved("main;f 1\n"), saved("main;g 1\n"), "--focus", "f").out
    assert cli("top", saved(exported), "--format", "json").json["total"] == 1
