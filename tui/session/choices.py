"""From the command line's options to a query. What they leave open is the query's own default."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from ...analysis.errors import NotAvailableError
from ...analysis.frames.names import COARSE_GROUPS
from ...analysis.frames.ownership import claim
from ...analysis.memory.moments import PEAK
from ...analysis.trace.periods import Period, no_events
from ...analysis.views.defaults import with_defaults
from ...analysis.views.groups import KIND_GROUPS, WHAT_IS_NEEDED
from ...analysis.views.lens import Lens
from ...analysis.views.query import MINE, Query, Runs, Transform
from ...analysis.views.study import Study
from ...analysis.views.view import View
from ...model.keys import self_key_of
from ..errors import UsageError
from .lookup import frames_named


def chosen_lens(study: Study, runs: Runs, base: Runs | None, options: Namespace, notices: Sequence[str]) -> Lens:
    claim(options.own)
    if options.steps_by:
        study = _with_steps_by(study, [*runs, *(base or ())], options.steps_by)
    groups = study.groups(runs[-1])
    if options.group in WHAT_IS_NEEDED and options.group not in groups and not _has_one_kind(study, runs, options):
        raise UsageError(f"--group {options.group} needs {WHAT_IS_NEEDED[options.group]}")
    query = Query(
        runs,
        options.group or "",
        base=base,
        period=_period(study, runs, options),
        pooling=options.combine or "",
        moment=options.at or PEAK,
        sleepers=options.sleepers,
        # Programs get the recorded names, and so does whoever names a row.
        merged=options.format != "json" and options.command != "export" and not options.transforms,
        folded=not options.no_fold,
    )
    untransformed = replace(query, group=query.group or groups[0])
    if not len(study.view(untransformed).table):
        raise UsageError("nothing was recorded in that time")
    for verb, name in options.transforms:
        transform = _transform(study, replace(untransformed, transforms=query.transforms), verb, name)
        query = replace(query, transforms=(*query.transforms, transform))
        if not len(study.view(replace(untransformed, transforms=query.transforms)).table):
            raise UsageError(f"nothing is left after --{verb} {name}")
    if options.mine:
        query = replace(query, transforms=(*query.transforms, MINE))
    metric = _metric_name(study.view(replace(untransformed, transforms=query.transforms)), options)
    return Lens(study, with_defaults(study, replace(query, metric=metric)), notices)


def _has_one_kind(study: Study, runs: Runs, options: Namespace) -> bool:
    """A profile of the host alone is all operators."""
    return options.group in KIND_GROUPS and len(study.view(Query(runs, options.group)).table) > 0


def _with_steps_by(study: Study, wanted: Sequence[int], name: str) -> Study:
    functions = {}
    for run, (profile, _) in enumerate(study.runs):
        if run in wanted and not profile.events:
            raise no_events(profile)
        try:
            functions[run] = frames_named(study.view(Query((run,), "function")), name)
        except UsageError:
            if run in wanted:
                raise
    return study.with_steps_by(functions)


def _period(study: Study, runs: Runs, options: Namespace) -> Period | None:
    if options.step is not None and options.range:
        raise UsageError("give --step or --range, not both")
    period = options.range if options.step is None else Period(step=options.step)
    for run in runs:
        if period and (trace := study.trace(run)):
            try:
                trace.window(period)
            except NotAvailableError as error:
                if period.step is not None and not len(trace.steps):
                    raise
                raise UsageError(str(error)) from None
    return period


def _metric_name(view: View, options: Namespace) -> str:
    """The one that is named, or that the value to sort by is of."""
    names, key = [metric.name for metric in view.metrics], self_key_of(options.sort or "")
    if options.metric and options.metric not in names:
        raise UsageError(f"this profile has no metric {options.metric!r}; choose from {', '.join(names)}")
    return options.metric or next((each.name for each in view.metrics if each.self_key == key != "calls"), "")


def _transform(study: Study, query: Query, verb: str, name: str) -> Transform:
    def named(group: str) -> Transform:
        grouped = replace(query, group=group)
        frames = frames_named(study.view(grouped), name)
        return Transform(
            verb, frozenset(study.shared(frame, grouped) for frame in frames), group, f"{verb} {name}"
        )

    try:
        return named(query.group)
    except UsageError:
        if query.group not in (*COARSE_GROUPS, *KIND_GROUPS):
            raise
        return named("function")
