"""What a start imports. Each module costs up to a millisecond before the first screen."""

import subprocess
import sys

FIRST_SCREEN = """
import sys
from profwalk.tui.cli.arguments import parse
from profwalk.tui.session.opening import Opening, demo_files
from profwalk.tui.browser.browser import Browser
opening = Opening(parse([demo_files()[0]], True), is_for_browser=True)
opening.on_screen()
assert "? help" in "".join(text for text, _ in Browser(opening.lens(), None).render()[-1])
print(*sys.modules)
"""
VERSION = """
import sys
from profwalk.tui.cli import main
main(["--version"])
print(*sys.modules)
"""
NOT_FOR_A_REPORT = (
    "numpy.ma.",
    "profwalk.analysis.trace.device.",
    "profwalk.analysis.findings.memory",
    "profwalk.analysis.views.memory_usage",
    "profwalk.analysis.trace.steps",
    "profwalk.analysis.trace.timeline.",
    "profwalk.parsers.formats.chrome_trace.",
    "profwalk.model.details",
    "profwalk.model.events",
    "profwalk.model.memory",
    "profwalk.tui.browser.panes.timeline.pane",
    "profwalk.recording.running",
)


def imported_by(script):
    return subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True, text=True
    ).stdout.split()


def test_a_plain_report_imports_nothing_that_only_traces_and_recordings_need():
    # Before version 2, numpy imports all of itself.
    modules = set(imported_by(FIRST_SCREEN)) - set(imported_by("import sys, numpy; print(*sys.modules)"))
    assert "profwalk.tui.browser.panes.tree.pane" in modules
    assert [name for name in modules if name.startswith(NOT_FOR_A_REPORT)] == []


def test_the_version_needs_no_numpy():
    modules = imported_by(VERSION)
    assert "profwalk.tui.cli" in modules
    assert "numpy" not in modules
