"""`profwalk export`: the profile in another format."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace

from ....analysis import export
from ....analysis.errors import NotAvailableError
from ....analysis.trees.flat import NO_STACKS
from ....analysis.views.lens import Lens
from ....analysis.views.view import STACKS
from ..command import Command
from ..messages import say
from ..options import add_profile_options
from ..output import write
from ..printing import load


def add_arguments(parser: ArgumentParser) -> None:
    add_profile_options(parser)
    add = parser.add_argument
    add("--format", choices=("json", "collapsed", "speedscope"), default="json", help="default: json")
    add("-o", "--output", metavar="OUT", help="write to this file, whole or not at all")
    parser.set_defaults(sleepers=True)  # A conversion leaves nothing out unasked.


def run(options: Namespace) -> int:
    lens = load(options, takes_all_runs=options.format == "json")
    write(_exported(lens, options), options.output, [*options.files, *(each.source for each in lens.study.runs)])
    return 0


def _warn(text: str) -> None:
    say(f"warning: {text}")


def _exported(lens: Lens, options: Namespace) -> Iterator[str]:
    study, query, view = lens.study, lens.query, lens.view
    if options.format == "json":
        runs = query.runs if options.run else range(len(study.runs))
        if not query.transforms and not options.group and not query.period:
            return export.as_json([export.with_waiting(study.originals[run].profile) for run in runs])
        group = options.group or study.groups(query.runs[-1])[0]
        runs = query.runs if options.run else study.pool(runs, query.runs[0])
        views = [study.view(replace(query, runs=(run,), group=group)) for run in runs]
        return export.as_json([each.as_profile() for each in views if len(each.table)])
    if view.structure != STACKS:
        raise NotAvailableError(NO_STACKS)
    # An export is the whole tree: nothing is folded, and lines stay apart unless --group merges them.
    has_lines = bool(view.profile.meta.get("running_lines"))
    view = study.view(replace(query, group=options.group or ("line" if has_lines else "function")))
    tree, metric = view.tree(folded=False), lens.metric if options.metric or options.at else view.metrics[0]
    if options.format == "collapsed":
        return export.as_collapsed(tree, view.weights(tree, metric), metric.unit, has_lines, _warn)
    name = os.path.basename(study.runs[query.runs[0]].source)
    return export.as_speedscope(tree, view.weights(tree, metric), metric.unit, has_lines, name, _warn)


COMMAND = Command("FILE...", "convert to JSON, collapsed stacks or speedscope", add_arguments, run)
