"""The rows about the browser: its start, and the time and bytes that a key costs."""

import statistics
import subprocess
import sys
import time

import inputs
from harness import PROFWALK, first_screen, row
from terminal import Terminal

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("ready")
Empty().run()
"""


def opened(path):
    terminal = Terminal([PROFWALK, path])
    terminal.wait_for("? help", 300)
    terminal.wait_for_app()
    terminal.settle(0.5)
    return terminal


def _finished(terminal, keys, quiet):
    """Seconds until the answer. A slow key first says that it is working, and then sends nothing for a while."""
    started = time.perf_counter()
    terminal.press(keys, quiet=quiet)
    while "Working" in terminal.text:
        terminal.read(1)
        terminal.settle(quiet)
    return terminal.arrived - started


def beside_empty_app(bench, work, path, sign="? help", env=None):
    """The first screen comes before keys are answered, so the answer to one that is typed at once is timed too."""

    def screen_and_key():
        with Terminal([PROFWALK, path], env=env) as terminal:
            painted = terminal.wait_for(sign)
            terminal.send("2")
            return painted - terminal.started, terminal.wait_for("↓self") - terminal.started

    ours, (empty, _) = bench.in_turns(
        screen_and_key, lambda: first_screen([sys.executable, "-c", EMPTY_APP], "ready"), tries=3 * bench.tries
    )
    screen, key = (f"{seconds:.2f} s, {seconds / empty:.2f}x as long" for seconds in ours)
    row(work, screen, f"empty Textual app: {empty:.2f} s")
    row("Its first key is answered", key)


def start(bench):
    beside_empty_app(bench, f"First screen, {bench.tree_report.name}", bench.tree_report)


def _moves(terminal):
    sizes, times = zip(
        *(terminal.press(key, quiet=0.2, patience=2) for key in ("j" * 8 + "k" * 8) * 2), strict=True
    )
    return statistics.median(sizes), max(sizes), 1000 * statistics.median(times)


def cursor(bench):
    small = bench.folder / "small-stacks.txt"
    subprocess.run(
        [PROFWALK, "export", bench.tree_report, "--format", "collapsed", "-o", small],
        check=True,
        capture_output=True,
    )
    small.write_text("".join(line for line in small.read_text().splitlines(True) if not line.startswith("#")))
    with Terminal([bench.peer("flameshow", "flameshow"), small]) as terminal:
        terminal.wait_for("root", 300)
        terminal.settle(1)
        size, _, delay = _moves(terminal)
    baseline = f"flameshow: {size / 1000:.0f} KB, {delay:.0f} ms"
    for path, name in ((bench.tree_report, bench.tree_report.name), (bench.stacks, "1M nodes")):
        with opened(path) as terminal:
            size, most, delay = _moves(terminal)
            measured = f"{size:.0f} B (most {most:.0f}), {delay:.1f} ms"
            row(f"Cursor move, {name}", measured, baseline)
            _finished(terminal, "E", quiet=0.5)
            sizes = [terminal.press("j", quiet=0.02, patience=1)[0] for _ in range(300)]
            mean, most = statistics.mean(sizes), max(sizes)
            measured = f"{mean:.0f} B a line, most {most / 1000:.1f} KB"
            row(f"Holding `j`, {name}", measured)
        baseline = ""


def idle(bench):
    with opened(bench.tree_report) as terminal:
        sent = terminal.settle(3)
        terminal.press("/for", quiet=0.5)
        sent += terminal.settle(3)
    row("Idle for 3 s, and with the search open", f"{sent} B")


def operations(bench):
    def once():
        times = []
        with Terminal([PROFWALK, "--no-fold", bench.stacks]) as terminal:
            terminal.wait_for("? help", 300)
            terminal.settle(0.5)
            # The last three act on the hottest function, which two thirds of the tree lie under.
            for before, key in (("", "E"), ("", "s"), ("sg", "z"), ("z2g", "c"), ("2g\r", "f")):
                if before:
                    _finished(terminal, before, quiet=1)
                times.append(_finished(terminal, key, quiet=0.7))
        return times

    (times,) = bench.in_turns(once, tries=3)
    measured = ", ".join(f"{seconds:.2f}" for seconds in times) + " s"
    row("Open all, sort, fold, callers, focus on 1M nodes", measured)


def search(bench):
    echoes, answers = [], []
    with opened(bench.input("names.txt", inputs.write_names)) as terminal:
        terminal.press("/", quiet=2)
        # A substring, an abbreviation, a typo, two terms and nonsense.
        for query in ("token_cache", "decbufq", "tensro_shard", "load vector.py", "xqzjwk"):
            for letter in query:
                start = time.perf_counter()
                terminal.send(letter)
                terminal.read(5)
                echoes.append(terminal.arrived - start)
                terminal.settle(0.4)
                answers.append(terminal.arrived - start)
            terminal.press("\x15", quiet=0.3)
    measured = f"results {1000 * statistics.median(answers):.0f} ms (most {1000 * max(answers):.0f})"
    measured += f"; echo {1000 * statistics.median(echoes):.0f} ms (most {1000 * max(echoes):.0f})"
    row("A search keystroke, 200k names", measured)
