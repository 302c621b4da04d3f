"""`profwalk diff`: what changed between two sides."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from ....analysis.export import frame_fields, number, plain_values
from ....analysis.findings.changes import hidden_change
from ....analysis.findings.time_change import Side, device_change, sides
from ....analysis.views.columns import Column
from ....analysis.views.combined import change_status
from ....analysis.views.gate import Measured, measured
from ....analysis.views.lens import Lens
from ....model.keys import Aspect, with_aspect
from ....model.profile import values_at
from ...errors import UsageError
from ...text.diagnosis import further_sentences
from ...text.gate import conclusion, spread
from ...text.wording import worded
from ..command import Command
from ..options import add_printing_options, percent
from ..printing import Printed, printing
from ..rows import is_for_reading, row_limit, table_sheet, title
from ..sheets import Texts


def add_arguments(parser: ArgumentParser) -> None:
    add_printing_options(parser)
    parser.add_argument(
        "--fail-above",
        type=percent,
        metavar="PERCENT",
        help="exit 3 if the time grew by more than this, and by more than the runs' spread explains",
    )
    parser.add_argument("--sort", metavar="KEY", help="the value whose change orders the rows, such as total")
    parser.set_defaults(diff=True)


def answer(lens: Lens, options: Namespace) -> Printed:
    view, metric = lens.view, lens.metric
    table, columns = view.table, _columns(lens, options.sort)
    rows = columns[0].order()[: row_limit(options)].tolist()
    if is_for_reading(options):
        changed = columns[0].sort_key() > 0
        rows = [row for row in rows if changed[row]]
    values = [values_at(table.values, row) for row in rows]
    remarks = [worded(finding, lens).text for finding in hidden_change(view, metric)]
    # The time is that of the whole job, whatever was dropped or focused on.
    job, allowed = lens.asking(replace(lens.query, group="function", transforms=())), options.fail_above
    times, explained = sides(job.view), _explanation(job)
    if not remarks and not rows:
        remarks = ["No row changed." if explained else "No change."]
    gate = None if allowed is None else measured(lens, metric if options.metric else None)
    remarks = [*([conclusion(gate, allowed), spread(gate)] if gate else []), *explained, *remarks]
    statuses = [change_status(each, metric.cost_key) for each in values]
    sheet = table_sheet(lens, options, columns, rows, title(lens) + remarks, most_columns=8)
    sheet = sheet._replace(texts=[Texts("" if options.format == "text" else "status", statuses), *sheet.texts])

    def record(row: int, each: dict[str, float], status: str) -> dict[str, Any]:
        both = {
            "before": plain_values(with_aspect(each, Aspect.BEFORE)) if each[Aspect.LISTED.of("before")] else None,
            "after": plain_values(with_aspect(each, None)) if each[Aspect.LISTED.of("after")] else None,
            "delta": plain_values(with_aspect(each, Aspect.DELTA)) or None,
        }
        return {**frame_fields(table.frames[row]), **both, "status": status or None}

    def document() -> dict[str, Any]:
        totals = dict(zip(("before", "after"), view.extents(metric), strict=True))
        return {
            "rows": list(map(record, rows, values, statuses)),
            "total": {side: None if total is None else number(total) for side, total in totals.items()},
            **({"per": "step"} if view.is_per_step else {}),
            **({"time": dict(zip(("before", "after"), map(_time_record, times), strict=True))} if times else {}),
            **({"explanation": explained} if explained else {}),
            **({"gate": _gate_record(gate, allowed)} if gate else {}),
        }

    if gate and gate.fails(allowed):
        return Printed(lens, [sheet], document, [conclusion(gate, allowed)], status=3)
    return Printed(lens, [sheet], document)


def _columns(lens: Lens, key: str | None) -> list[Column]:
    """Those of the value to sort by come first."""
    view, metric = lens.view, lens.metric
    columns, keys = view.table_columns(metric), list(with_aspect(view.table.values, Aspect.DELTA))
    if key is None or key == metric.cost_key:
        return columns
    if key not in keys:
        raise UsageError(f"these profiles have no value {key!r} to sort by; choose from {', '.join(keys)}")
    change = np.abs(view.table.column(Aspect.DELTA.of(key)))
    first = view.column_maker(view.table, metric).change(key, change)
    return first + [column for column in columns if column.key not in {each.key for each in first}]


def _explanation(lens: Lens) -> list[str]:
    """Which part of the device's time made the difference, and the families and kernels that moved."""
    found = device_change(lens.view, lens.metric)
    return [said for each in found for said in (worded(each, lens).text, *further_sentences(each, lens))]


def _time_record(side: Side) -> dict[str, float]:
    time = side.verdict.time
    return {**plain_values(time._asdict() if time else {"window": side.verdict.window}), "steps": side.steps}


def _gate_record(found: Measured, allowed: float) -> dict[str, Any]:
    both = {"before": found.before, "after": found.after}
    samples = {side: list(map(number, each.tolist())) for side, each in both.items()}
    return {"failed": found.fails(allowed), "text": conclusion(found, allowed), **samples}


COMMAND = Command("BEFORE AFTER", "largest change first; FILE@K names one run", add_arguments, printing(answer))
