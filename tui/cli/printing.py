"""Runs a printing command: progress and messages on stderr, the answer on stdout or in a file."""

import io
import json
import os
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...analysis import export
from ...analysis.combined import Compared
from ...analysis.errors import NotAvailableError
from ...analysis.flat import NO_STACKS
from ...analysis.metrics import quantity
from ...analysis.study import Scope, Study
from ...analysis.view import STACKS, RunView
from ..browser.state import State
from ..opening import Opening, UsageError
from ..text.glyphs import to_ascii
from .commands import COMMANDS, Printed
from .messages import say
from .sheets import WRITERS

_MOST_WARNINGS = 20


def print_command(opening: Opening, options: Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    if opening.is_following:
        return _print_runs_as_they_come(opening, options)
    _show_progress(opening, options.ascii)
    state = opening.state()
    _report_problems(state, options)
    if options.command == "export":
        _write(_exported(state, options), options.output, [run.source for run in state.study.runs])
        return 0
    printed = COMMANDS[options.command or ("diff" if options.diff else "top")](state, options)
    for remark in printed.remarks:
        say(remark)
    failed = options.fail_above is not None and _grew_too_much(state, options.fail_above)
    try:
        _write(_formatted(printed, options))
    except BrokenPipeError:
        if not failed:
            raise
    return 3 if failed else 0


def _formatted(printed: Printed, options: Namespace) -> Iterator[str]:
    if options.format == "json":
        yield json.dumps(printed.document()) + "\n"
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


def _report_problems(state: State, options: Namespace) -> None:
    warnings = state.warnings()
    for text in warnings[:_MOST_WARNINGS]:
        say(text if text in state.notices else f"warning: {text}")
    if len(warnings) > _MOST_WARNINGS:
        say(f"{len(warnings) - _MOST_WARNINGS} more warnings; `export --format json` has them all")
    shown, count = len(state.scope.runs), len(state.study.runs)
    takes_all = options.command == "runs" or (options.command == "export" and options.format == "json")
    if shown < count and not (takes_all or options.run or options.diff or options.demo):
        say(f"this is {shown} of {count} runs, since different formats are never pooled; --run picks another")


def _grew_too_much(state: State, percent: float) -> bool:
    assert isinstance(state.view, Compared)
    growth = state.view.growth(state.metric)
    if growth is None:
        raise NotAvailableError("--fail-above needs a total, and these reports give none")
    if failed := round(growth, 9) > percent:
        say(f"the total grew by {growth:.1f}%, which is more than {percent:g}%")
    return failed


def _print_runs_as_they_come(opening: Opening, options: Namespace) -> int:
    if options.format not in ("text", "json"):
        raise UsageError("--follow prints text, or one JSON document a line")
    count, runs = 0, opening.runs()
    while True:
        for run in runs:
            count += 1
            study = Study([run])
            view = study.view(Scope((0,), study.groups(0)[0]))
            totals = [(metric, total) for metric in view.metrics if (total := view.total(metric)) is not None]
            if options.format == "json":
                values = {key: total for metric, total in totals for key in (metric.self_key, metric.total_key)}
                line = json.dumps(
                    {"runs": [{"run": count, "values": export.plain_values(values), "outlier": None}]}
                )
            else:
                line = "  ".join(
                    [f"run {count}", *(f"{m.name} {quantity(t, m.unit)}" for m, t in totals if m.name != "calls")]
                )
            print(line, flush=True)
            for warning in run.profile.warnings:
                say(f"warning: Run {count}: {warning}")
        if opening.has_ended:
            return 0
        time.sleep(0.2)
        runs = opening.new_runs()


def _exported(state: State, options: Namespace) -> Iterator[str]:
    study, scope, view = state.study, state.scope, state.view
    if options.format == "json":
        runs = scope.runs if options.run else range(len(study.runs))
        if not scope.steps and not options.group:
            return export.as_json([study.originals[run].profile for run in runs])
        views = [study.view(replace(scope, runs=(run,))) for run in scope.runs]
        return export.as_json([each.as_profile() for each in views if isinstance(each, RunView)])
    if view.structure != STACKS:
        raise NotAvailableError(NO_STACKS)
    # An export is the whole tree: nothing is folded, and lines stay apart unless --group merges them.
    has_lines = bool(view.profile.meta.get("running_lines"))
    view = study.view(replace(scope, group=options.group or ("line" if has_lines else "function")))
    tree, metric = view.tree(folded=False), state.metric
    if options.format == "collapsed":
        return export.as_collapsed(tree, view.weights(tree, metric), metric.unit, has_lines)
    name = os.path.basename(study.runs[scope.runs[0]].source)
    return export.as_speedscope(tree, view.weights(tree, metric), metric.unit, has_lines, name)


def _write(pieces: Iterable[str], path: str | None = None, inputs: Iterable[str] = ()) -> None:
    if path is None or path == "-":
        sys.stdout.writelines(pieces)
        sys.stdout.flush()
        return
    if os.path.exists(path) and any(
        os.path.exists(source) and os.path.samefile(path, source) for source in inputs
    ):
        raise UsageError(f"{path} is an input, and input files are never changed")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe cannot be replaced.
            with open(path, "w", encoding="utf-8", errors="replace") as file:
                file.writelines(pieces)
        else:
            _replace_whole(os.path.realpath(path), pieces)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def _replace_whole(path: str, pieces: Iterable[str]) -> None:
    descriptor, temporary = tempfile.mkstemp(prefix=".profwalk-", dir=os.path.dirname(path))
    try:
        with open(descriptor, "w", encoding="utf-8", errors="replace") as file:
            file.writelines(pieces)
        os.umask(umask := os.umask(0))
        os.chmod(temporary, os.stat(path).st_mode if os.path.exists(path) else 0o666 & ~umask)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise
