"""What happens to a report on its way to profwalk. Each function takes the text and a random generator."""

import bz2
import gzip
import html
import json
import lzma
import re


def _each_line(text, change):
    return "".join(change(number, line) + "\n" for number, line in enumerate(text.splitlines()))


def _prefix(make):
    return lambda text, random: _each_line(text, lambda number, line: make(number, random) + line)


def _clock(number):
    return f"08:{20 + number // 120}:{(50 + number // 2) % 60:02}"


def noise(text, random):
    chatter = [
        "Epoch 3 [10/50] loss: 0.0822 lr 0.001",
        "3 workers started in a pool",
        "warning: cache is 95.00% full",
    ]
    return _each_line(
        text, lambda _, line: line + (f"\n{random.choice(chatter)}" if random.random() < 0.15 else "")
    )


def colours(text, random):
    return re.sub(r"\d+\.\d+", lambda number: f"\x1b[3{random.randrange(8)};1m{number[0]}\x1b[0m", text)


def progress_bars(text, random):
    bar = "\rEpoch 1:  45%|████▌     | 45/100 [00:03<00:04, 12.61it/s]"
    return _each_line(text, lambda _, line: random.choice(["", "", bar + "\r", bar]) + line)


def tabs(text, _):
    def unexpand(_, line):
        cells = (line[at : at + 8] for at in range(0, len(line), 8))
        return "".join(
            cell.rstrip(" ") + "\t" if len(cell) == 8 and cell.endswith("  ") else cell for cell in cells
        )

    return _each_line(text, unexpand)


SPACING = {
    "tabs": tabs,
    "no-break spaces": lambda text, _: text.replace("  ", " \xa0"),
    "spaces collapsed": lambda text, _: _each_line(text, lambda _, line: " ".join(line.split())),
    "double spaced": lambda text, _: text.replace("\n", "\n\n"),
    "dedented": lambda text, _: _each_line(text, lambda _, line: line.strip()),
}
INSIDE = {"noise": noise, "colours": colours, "progress bars": progress_bars}
PREFIXES = {
    "quoted": _prefix(lambda n, r: "> "),
    "quoted twice": _prefix(lambda n, r: "> > "),
    "commented": _prefix(lambda n, r: "# "),
    "indented": _prefix(lambda n, r: "    "),
    "rank": _prefix(lambda n, r: "[rank3]: "),
    "srun": _prefix(lambda n, r: " 2: "),
    "logger": _prefix(
        lambda n, r: f"2024-05-02 {_clock(n)},{r.randrange(1000):03} - {r.choice(['INFO', 'DEBUG'])} - "
    ),
    "vllm": _prefix(lambda n, r: f"(Worker_TP0 pid=7312) INFO 03-14 {_clock(n)} [worker.py:164] "),
    "kubernetes": _prefix(lambda n, r: f"2024-05-02T{_clock(n)}.{r.randrange(10**9):09}Z stdout F "),
    "compose": _prefix(lambda n, r: "trainer-1  | "),
    "uptime": _prefix(lambda n, r: f"[{98 + n * 0.37:9.3f}] "),
    "gutter": _prefix(lambda n, r: f"{n + 95:>6}\t"),
    "ragged gutter": _prefix(lambda n, r: f"{n + 5} | "),
    "page pipes": lambda text, _: _each_line(text, lambda _, line: f"| {line} | |"),
}
AROUND = {
    "fenced": lambda text, _: f"It takes 12.5 s, see:\n\n```text\n{text}```\n\nIs 1 thread too few?\n",
    "newlines collapsed": lambda text, _: " ".join(text.split()),
    "html": lambda text, _: f"<html><body><p>Slow:</p><pre><code>{html.escape(text)}</code></pre></body></html>",
    "html breaks": lambda text, _: (
        "<p>" + html.escape(text).replace(" ", "&nbsp;").replace("\n", "<br/>") + "</p>"
    ),
    "notebook": lambda text, _: json.dumps(
        {"cells": [{"cell_type": "code", "outputs": [{"text": text.splitlines(True)}]}], "nbformat": 4}
    ),
    "json log": lambda text, _: _each_line(text, lambda _, line: json.dumps({"log": line + "\n"})),
    "crlf": lambda text, _: text.replace("\n", "\r\n"),
}
BYTES = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-le"),
    "mojibake": lambda text: text.encode().decode("latin-1").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bz2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}
# In the order in which they happen.
STAGES = (SPACING, INSIDE, PREFIXES, AROUND)
