"""From the command line's options to the way that the runs are looked at."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from ...analysis.errors import NotAvailableError
from ...analysis.frames.names import COARSE_GROUPS
from ...analysis.memory.moments import LIVE_KEYS, PEAK
from ...analysis.metrics import metric_name
from ...analysis.trace.periods import Period, no_events
from ...analysis.views.first_look import telling_kind, telling_metric
from ...analysis.views.groups import KIND_GROUPS, MODULE_GROUPS, WHAT_IS_NEEDED
from ...analysis.views.lens import Lens
from ...analysis.views.query import MINE, SLEEPERS
from ...analysis.views.study import Query, Runs, Study, Transform
from ...analysis.views.view import View
from ...model.keys import self_key_of
from ..errors import UsageError
from .lookup import frames_named

_VALUES_FROM_EVENTS = ("idle", "live", "flops", "per_second")
_OF_ALL_DEVICES = ("summary", "runs", "export")


def needs_events(options: Namespace) -> bool:
    """Events take memory, so a command keeps them only if it or one of its options uses them."""
    is_derived = any(word in f"{options.metric} {options.sort}" for word in _VALUES_FROM_EVENTS)
    return bool(options.needs_events or is_derived or options.group == "shape" or _needs_each_event(options))


def digests_will_do(options: Namespace) -> bool:
    """For the first answer. Otherwise shelved events would be read a second time at once."""
    return not (_needs_each_event(options) or options.diff or options.command in ("steps", "export"))


def _needs_each_event(options: Namespace) -> bool:
    is_timed = options.step is not None or options.range or options.steps_by or options.at
    return bool(is_timed or options.group in MODULE_GROUPS)


def chosen_lens(study: Study, runs: Runs, base: Runs | None, options: Namespace, notices: Sequence[str]) -> Lens:
    if options.steps_by:
        study = _with_steps_by(study, [*runs, *(base or ())], options.steps_by)
    if (
        not base
        and options.command not in _OF_ALL_DEVICES
        and options.combine != "sum"
        and (device := _telling_device(study, runs)) is not None
    ):
        if options.command:
            chosen = study.run_names((device,))[0]
            notices = [*notices, f"The snapshot has {len(runs)} devices, and this is {chosen}; --run chooses."]
        runs = (device,)
    groups = study.groups(runs[-1])
    if options.group in WHAT_IS_NEEDED and options.group not in groups and not _has_one_kind(study, runs, options):
        raise UsageError(f"--group {options.group} needs {WHAT_IS_NEEDED[options.group]}")
    query = Query(
        runs,
        options.group or groups[0],
        base=base,
        period=_period(study, runs, options),
        pooling=options.combine,
        moment=options.at or PEAK,
    )
    if not len(study.view(query).table):
        raise UsageError("nothing was recorded in that time")
    for verb, name in options.transforms:
        query = replace(query, transforms=(*query.transforms, _transform(study, query, verb, name)))
        if not len(study.view(query).table):
            raise UsageError(f"nothing is left after --{verb} {name}")
    if options.mine:
        query = replace(query, transforms=(*query.transforms, MINE))
    return Lens(study, query, _metric_name(study.view(query), options), not options.no_fold, notices)


def _telling_device(study: Study, runs: Runs) -> int | None:
    """Of one snapshot's devices, whose median would be no device's memory."""
    histories = {run: history for run in runs if (history := study.runs[run].profile.memory)}
    if len(runs) < 2 or len({each.device for each in histories.values()}) < len(runs):
        return None
    if len({study.runs[run].source for run in runs}) > 1:
        return None
    return max(runs, key=lambda run: (bool(histories[run].refusals), histories[run].live.max()))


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


def _metric_name(view: View, options: Namespace) -> str | None:
    names = [metric.name for metric in view.metrics]
    if options.metric and options.metric not in names:
        raise UsageError(f"this profile has no metric {options.metric!r}; choose from {', '.join(names)}")
    key = self_key_of(options.sort or "")
    if options.at and not options.metric:
        return next((name for name in map(metric_name, LIVE_KEYS) if name in names), None)
    return options.metric or next((m.name for m in view.metrics if m.self_key == key != "calls"), None)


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


def with_sleepers_aside(lens: Lens) -> Lens:
    query = lens.query
    if query.base or not lens.study.has_sleepers(query.runs):
        return lens
    query = replace(query, transforms=(SLEEPERS, *query.transforms))
    is_anything_left = len(lens.study.view(query).table) > 0
    return Lens(lens.study, query, lens.metric_name, lens.folded, lens.notices) if is_anything_left else lens


def for_first_screen(lens: Lens, options: Namespace) -> Lens:
    """What the browser opens on. Printing commands keep their plain defaults, which programs rely on."""
    lens = with_sleepers_aside(lens)
    study, query = lens.study, lens.query
    if not options.combine and lens.view.are_unlike:  # Most of their medians are zero.
        query = replace(query, pooling="sum")
    metric = lens.metric_name or telling_metric(lens.view)
    if not options.group and query.group == "function" and "kernel" in study.groups(query.runs[-1]):
        split = replace(query, group=telling_kind(lens.view, metric))
        query = split if len(study.view(split).table) else query
    return Lens(study, query, metric, lens.folded, lens.notices)
