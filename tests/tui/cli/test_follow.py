"""`runs --follow`, on a pipe that stays open."""

import json
import select
import subprocess

import pytest
from support import PROFWALK, torch_table

pytestmark = pytest.mark.slow


def lines_while_writing(tables, *options):
    """Each table must be answered before the next is written."""
    command = [*PROFWALK, "runs", "--follow", "-", *options]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True) as process:
        lines = []
        for table in tables:
            process.stdin.write(table)
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 30)[0]
            lines.append(process.stdout.readline())
        assert (process.communicate(timeout=30), process.returncode) == (("", ""), 0)
    return lines


TABLES = [torch_table([("mm", time, time, 1)]) for time in (5, 7)]


def test_each_run_is_printed_as_it_comes():
    lines = lines_while_writing(TABLES)
    assert [line.split() for line in lines] == [["run", "1", "host", "5", "ms"], ["run", "2", "host", "7", "ms"]]


def test_json_is_a_document_a_line():
    runs = [run for line in lines_while_writing(TABLES, "--format", "json") for run in json.loads(line)["runs"]]
    assert [(run["run"], run["values"]["self"]) for run in runs] == [(1, 0.005), (2, 0.007)]


@pytest.mark.parametrize("format", ["csv", "markdown"])
def test_a_format_that_needs_every_row_first_is_refused(format, cli, saved):
    status, out, err = cli("runs", "--follow", saved(TABLES[0]), "--format", format)
    assert (status, out) == (2, "") and "--follow" in err
