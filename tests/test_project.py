"""What users install, the layers, and the docs that must match the code."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import profwalk
import pytest
from profwalk import parsers
from profwalk.tui.browser.keys import SELDOM, all_sections
from profwalk.tui.cli import commands
from support import FIXTURES

ROOT = Path(__file__).parent.parent
LAYERS = ("model", "parsers", "analysis", "recording", "tui")


def source_files(layer):
    return [path for path in (ROOT / layer).rglob("*") if path.is_file() and "__pycache__" not in path.parts]


@pytest.mark.slow
def test_the_wheel_built_from_the_sdist_is_whole_and_runs_elsewhere(tmp_path):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "build", "dist", "*.egg-info")
    shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", ".", "source"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    wanted = [path.relative_to(ROOT).as_posix() for layer in LAYERS for path in source_files(layer)]
    assert shipped == {f"profwalk/{name}" for name in (*wanted, "__init__.py", "__main__.py", "py.typed")}

    script = "from profwalk.tui import cli; print(cli.__file__); cli.main(['top', '--demo'])"
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    out = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert out.startswith(str(tmp_path / "site")) and "quick_ratio" in out


def test_printing_does_not_import_textual():
    script = (
        "import sys; from profwalk.tui.cli import main; sys.exit(main(sys.argv[1:]) or 'textual' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, "summary", FIXTURES / "torch-plain.txt"]).returncode == 0


def test_no_two_public_classes_share_a_name():
    files = [
        path
        for layer in LAYERS
        for path in source_files(layer)
        if path.suffix == ".py" and "demo" not in path.parts
    ]
    names = Counter(
        name for path in files for name in re.findall(r"^class ([A-Z]\w*)", path.read_text("utf-8"), re.M)
    )
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("layer", ["analysis", "tui"])
def test_at_most_five_modules_are_in_no_folder(layer):
    assert len(list((ROOT / layer).glob("[!_]*.py"))) <= 5


def doc(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_manual_names_every_key_but_those_that_few_need():
    named = set(re.findall(r"`([^`]+)`", doc("docs/browsing.md")))
    usual = [action for title, section in all_sections().items() if title != SELDOM for action in section]
    assert [action.label for action in usual if action.labels[0] not in named] == []


def test_docs_name_the_api_the_formats_and_the_version():
    assert set(re.findall(r"^### `(\w+)", doc("docs/api.md"), re.M)) == set(parsers.__all__)
    assert [name for name in parsers.FORMATS if f"`{name}`" not in doc("docs/formats.md")] == []
    assert f"## {profwalk.__version__}\n" in doc("CHANGELOG.md")


@pytest.mark.parametrize("command", [[], *([name] for name in commands.names())], ids=str)
def test_docs_name_every_option(cli, command):
    options = set(re.findall(r"(?<![\w-])--[a-z-]+", cli(*command, "--help").out))
    assert options and options <= set(re.findall(r"--[a-z-]+", doc("docs/commands.md") + doc("docs/recording.md")))


def test_links_in_the_docs_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M) if heading else []
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert not heading or heading in anchors, (page.name, target, heading)
