"""Measures the timeline: its time on a training trace that is built in memory, and the bytes that it sends.

Prints rows for the table of docs/performance.md.
"""

import argparse
import statistics
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import inputs
from profwalk.analysis.views.lens import Lens
from profwalk.analysis.views.query import Query
from profwalk.analysis.views.study import Study
from profwalk.model.aggregate import aggregate
from profwalk.model.profile import Profile, Run
from profwalk.tui.browser.browser import Browser
from ranges import training_events
from terminal import Terminal

SIZES = (80, 24), (120, 40), (160, 48)
ZOOMS = 27  # from the whole down to a microsecond
MOVES = "jljlhkjjlkkJlJlKK"


def opened(events):
    whole = aggregate(events)
    profile = whole.onto(Profile("chrome-trace", whole.rows, events=events))
    browser = Browser(Lens(Study([Run(profile, "training")]), Query((0,), "function")), host=None)
    browser.render()
    return browser


def milliseconds(browser, key):
    """Of CPU time, for a key and the screen after it."""
    started = time.process_time()
    browser.press(key)
    browser.render()
    return 1000 * (time.process_time() - started)


def summary(values, unit, digits=0):
    return f"{statistics.median(values):,.{digits}f} {unit}, most {max(values):,.{digits}f}"


def times(count):
    events = training_events(count)
    browser, name = opened(events), f"{len(events):,} events"
    tracemalloc.start()
    first = milliseconds(browser, "7")
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    print(f"| Opening the timeline, {name} | {first:,.0f} ms, {kept / len(events):.1f} bytes an event |")
    for browser.width, browser.height in SIZES:
        browser.press("0")
        panning, moving = [], []
        for _ in range(ZOOMS):
            panning += [milliseconds(browser, key) for key in "+>><"]
            moving += [milliseconds(browser, key) for key in MOVES]
        panning += [milliseconds(browser, "-") for _ in range(ZOOMS)]
        size = f"{browser.width}x{browser.height}"
        print(f"| Pan or zoom, {name}, {size} | {summary(panning, 'ms', 1)} |")
        print(f"| Moving the selection, {name}, {size} | {summary(moving, 'ms', 1)} |", flush=True)


def traffic(path):
    for columns, lines in SIZES:
        with Terminal([sys.executable, "-m", "profwalk", path], columns, lines) as terminal:
            terminal.wait_for("? help", 300)
            terminal.send("7")
            terminal.wait_for("+ - zoom", 300)
            terminal.settle(0.5)
            panning, moving = [], []
            for _ in range(6):
                terminal.press("++", quiet=0.3)
                panning += [terminal.press(key, quiet=0.1, patience=0.5)[0] for key in "><"]
                for key in MOVES:
                    before = _layout(terminal)
                    sent = terminal.press(key, quiet=0.1, patience=0.5)[0]
                    (moving if _layout(terminal) == before else panning).append(sent)
        print(f"| Sent for a move of the selection, {columns}x{lines} | {summary(moving, 'B')} |")
        print(f"| Sent for a pan or scroll, {columns}x{lines} | {summary(panning, 'B')} |", flush=True)


def _layout(terminal):
    """The ruler and the lanes' labels. A move that changes them has panned or scrolled."""
    lines = terminal.screen.display
    ruler = next(y for y, line in enumerate(lines) if " wide " in line)
    return lines[ruler], [line[:12] for line in lines[ruler:-4]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="*", default=[100_000, 10_000_000])
    parser.add_argument("--trace", type=Path, help="a trace to count the bytes on; by default, one is generated")
    options = parser.parse_args()
    print("| Timeline | measured |\n|---|---|")
    for count in options.events:
        times(count)
    with tempfile.TemporaryDirectory() as folder:
        if not (path := options.trace):
            with (path := Path(folder) / "trace.json").open("w") as file:
                inputs.write_trace(file, 10_000_000)
        traffic(path)


if __name__ == "__main__":
    main()
