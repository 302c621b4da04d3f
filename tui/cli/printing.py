"""Runs a printing command: progress and messages on stderr, the answer on stdout."""

import io
import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from ...analysis.views.lens import Lens
from ..session.opening import Opening
from ..text.glyphs import to_ascii
from .messages import say
from .output import write
from .sheets import WRITERS, Sheet

_MOST_WARNINGS = 20


class Printed(NamedTuple):
    """A command's answer: sheets for people and for CSV, and the document that is its JSON."""

    lens: Lens  # what was answered
    sheets: list[Sheet]
    document: Callable[[], dict[str, Any]]
    remarks: Sequence[str] = ()  # for stderr
    status: int = 0


def load(options: Namespace, takes_all_runs: bool = False) -> Lens:
    """Read the files, with progress and warnings on stderr."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    with closing(Opening(options)) as opening:
        vars(options).get("after_answer", []).append(opening.after_answer)
        _show_progress(opening, options.ascii)
        lens = opening.lens()
    _report_problems(lens, options, takes_all_runs)
    return lens


def print_answer(printed: Printed, options: Namespace) -> int:
    for remark in printed.remarks:
        say(remark)
    try:
        write(_formatted(printed, options))
    except BrokenPipeError:
        if not printed.status:
            raise
    return printed.status


def printing(answer: Callable[[Lens, Namespace], Printed]) -> Callable[[Namespace], int]:
    """The `run` of a command that loads its files and prints one answer."""
    return lambda options: print_answer(answer(load(options), options), options)


def _formatted(printed: Printed, options: Namespace) -> Iterator[str]:
    if options.format == "json":
        lens = printed.lens
        chosen = {"metric": lens.metric.name, "group": lens.query.group, "combine": lens.query.pooling}
        yield json.dumps(chosen | printed.document()) + "\n"
        return
    sheets = printed.sheets
    if options.format == "csv":  # One table, under one header.
        sheets = [sheet for sheet in sheets if sheet.rows] or sheets[:1]
    for index, sheet in enumerate(sheets):
        lines = list(WRITERS[options.format](sheet))
        if index:
            lines = lines[1:] if options.format == "csv" else ["", *lines]
        yield from (
            (to_ascii(line) if options.ascii and options.format == "text" else line) + "\n" for line in lines
        )


def _show_progress(opening: Opening, ascii_only: bool) -> None:
    shown = ""
    while not opening.wait(0.1 if shown else 0.3):
        if sys.stderr.isatty():
            text = opening.progress().ljust(len(shown))
            shown = to_ascii(text) if ascii_only else text
            print(f"\r{shown}", end="", file=sys.stderr, flush=True)
    if shown:
        print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)


def _report_problems(lens: Lens, options: Namespace, takes_all_runs: bool) -> None:
    warnings = lens.warnings()
    for text in warnings[:_MOST_WARNINGS]:
        say(text if text in lens.notices else f"warning: {text}")
    if len(warnings) > _MOST_WARNINGS:
        say(f"{len(warnings) - _MOST_WARNINGS} more warnings; `export --format json` has them all")
    study, shown = lens.study, lens.query.runs
    if takes_all_runs or options.run or options.diff or options.demo:
        return
    if len(pool := study.pool(range(len(study.runs)))) > len(shown):
        say(f"the snapshot has {len(pool)} devices, and this is {study.run_names(shown)[0]}; --run picks another")
    elif len(shown) < len(study.runs):
        share = f"{len(shown)} of {len(study.runs)} runs"
        say(f"this is {share}, since different formats are never pooled; --run picks another")
