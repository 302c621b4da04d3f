import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from driving import Driver
from hypothesis import settings
from profwalk.parsers.cache import stamps
from profwalk.parsers.sources import inputs, shelf
from profwalk.tui.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("long", deadline=None, max_examples=20_000, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _no_user_cache(tmp_path_factory):
    """For this process and all that it starts. The tests of the cache turn it on, in a folder of their own."""
    os.environ.update(XDG_CACHE_HOME=str(tmp_path_factory.mktemp("cache")), PROFWALK_CACHE_MB="0")


class Cache:
    """The cache, turned on and empty. It keeps any file, however quick to read."""

    def __init__(self, folder):
        self.folder, self.parsed = folder, []

    def entries(self, ending=""):
        return sorted(self.folder.glob(f"*{ending}"))

    def take_parsed(self):
        """The names of the files that this process has parsed since the last call."""
        names, self.parsed = self.parsed, []
        return names


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    found, read_input = Cache(tmp_path_factory.mktemp("cache") / "profwalk"), shelf.read_input

    def noting(path, *rest):
        found.parsed.append(Path(path).name)
        return read_input(path, *rest)

    monkeypatch.setenv("XDG_CACHE_HOME", str(found.folder.parent))
    monkeypatch.delenv("PROFWALK_CACHE_MB")
    monkeypatch.setattr(inputs, "SLOW_SECONDS", 0)
    monkeypatch.setattr(inputs, "can_fork", lambda: False)
    monkeypatch.setattr(shelf, "read_input", noting)
    monkeypatch.setattr(stamps, "_CLOCK_TICK", -(10**9))  # The files are new, and the code may be so too.
    monkeypatch.setattr(stamps, "_STARTED", 10**30)
    stamps.code_version_at_start.cache_clear()
    return found


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)  # NaN is no JSON.


@pytest.fixture
def cli(capfd, monkeypatch):
    """Runs the command line in this process."""
    monkeypatch.setenv("PROFWALK_DEBUG", "1")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capfd.readouterr())

    return run


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and returns its path."""

    def save(data, name=None):
        path = tmp_path / (name or f"profile{len(list(tmp_path.iterdir()))}")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return save


def _listed(value):
    return value if isinstance(value, list) else [value]


@pytest.fixture
def browse(saved):
    """Opens a profile (its text or its path) or a list of them. Returns the screen after each group of keys."""

    def run(profiles, *groups, size=(80, 24), options=()):
        files = [each if isinstance(each, Path) else saved(each) for each in _listed(profiles)]
        driver = Driver(*files, *options, size=size)
        screens = [driver.press(group) for group in groups or [""]]
        return screens if len(screens) > 1 else screens[0]

    return run


@pytest.fixture
def check_screen(snapshot, monkeypatch):
    """Compares the screen after some keys, text and styles, with its snapshot. `--snapshot-update` rewrites those.

    Profiles are given as to `browse`. They are opened in a scratch folder, beside copies of `sources`.
    """
    # Screens wrap and clip paths, so the folder's must be short, and as long on every machine.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        folder = Path(scratch).resolve()
        monkeypatch.chdir(folder)
        # Nor may a screen depend on which packages are installed.
        monkeypatch.setattr("profwalk.tui.source.files._library_folders", lambda: [os.path.dirname(os.__file__)])

        def check(profiles, keys="", size=(80, 24), options=(), sources=()):
            names = []
            for number, each in enumerate(_listed(profiles), 1):
                names.append(each.name if isinstance(each, Path) else f"profile{number}")
                (folder / names[-1]).write_bytes(each.read_bytes() if isinstance(each, Path) else each.encode())
            for source in sources:
                shutil.copy(source, folder)
            screen = Driver(*names, *options, size=size).press(keys)
            assert screen.with_styles().replace(str(folder), "/home/me/project") == snapshot
            return screen

        yield check
        monkeypatch.undo()
