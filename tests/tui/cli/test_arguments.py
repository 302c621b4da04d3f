"""The grammar of the command line, and its completion."""

import subprocess

import pytest
from profwalk.parsers import FORMATS
from profwalk.tui.cli.arguments import parse


@pytest.mark.parametrize(
    ("line", "command", "files"),
    [
        ("a.prof", None, ["a.prof"]),
        ("--focus top a.prof", None, ["a.prof"]),
        ("a.prof top", None, ["a.prof", "top"]),
        ("-- top", None, ["top"]),
        ("--depth 2 tree a.prof", "tree", ["a.prof"]),
        ("--sort calls top a.prof -n 1 b.prof", "top", ["a.prof", "b.prof"]),
        ("-o tree export a.prof", "export", ["a.prof"]),
        ("--fail-above 5 diff a.prof b.prof", "diff", ["a.prof", "b.prof"]),
    ],
)
def test_options_may_stand_anywhere_and_their_values_are_no_commands(line, command, files):
    options = parse(line.split(), stdin_is_terminal=True)
    assert (options.command, options.files) == (command, files)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("su", "summary"),
        ("tree --min-", "--min-percent"),
        ("top --group pa", "package"),
        ("top ra", "rank0.json"),
    ],
)
def test_bash_completes_commands_options_and_files(cli, tmp_path, typed, offered):
    (tmp_path / "rank0.json").touch()
    words = f"COMP_WORDS=(profwalk {typed}); COMP_CWORD={len(typed.split())}"
    script = f'{cli("--completion", "bash").out}\n{words}; _shtab_profwalk; echo "${{COMPREPLY[@]}}"'
    done = subprocess.run(["bash"], input=script, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == [offered]


def test_help_lists_the_formats(cli):
    assert set(FORMATS) <= set(cli("--help").out.replace(",", " ").split())
