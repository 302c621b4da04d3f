"""SKILL.md, and every example in it."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from support import FIXTURES
from timelines import training

JOB = """import time


def parse(seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        pass


parse({})
"""
_READABLE = 6000  # characters


def test_it_has_the_front_matter_of_an_agent_skill(cli):
    empty, front, body = cli("--skill").out.split("---\n", 2)
    fields = dict(line.split(": ", 1) for line in front.splitlines())
    assert not empty and list(fields) == ["name", "description"] and fields["name"] == "profwalk"
    assert len(fields["description"]) <= 1024 and ": " not in fields["description"] and body.count("\n") < 100


@pytest.mark.slow
def test_its_examples_run_and_confirm_a_cure(cli, tmp_path):
    (tmp_path / "job.py").write_text(JOB.format(0.5))
    (tmp_path / "trace.json.gz").write_text(training())
    shutil.copytree(FIXTURES / "gpu/straggler", tmp_path / "ranks")
    environment = {**os.environ, "PATH": f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"}
    answers = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", cli("--skill").out, re.S)).splitlines():
        if line.startswith("#"):
            (tmp_path / "job.py").write_text(JOB.format(0.2))
            continue
        done = subprocess.run(line, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0 and 0 < len(done.stdout) < _READABLE, (line, done.stderr)
        answers[line.split()[1]] = done.stdout
    verdict = json.loads(answers["summary"])["verdict"]
    assert (verdict["bound"], verdict["function"]) == ("cpu", "parse") and verdict["advice"]
    assert re.search(r"^ *-[\d.]+ ms .* parse ", answers["diff"], re.M)
