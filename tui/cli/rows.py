"""What the printing commands share: a title, and rows as sheets and as JSON."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from ...analysis.export import frame_fields, number, plain_values
from ...analysis.findings.finding import Cause
from ...analysis.frames.names import describe, library_path, location
from ...analysis.trees.estimated.tree import ESTIMATED
from ...analysis.trees.transforms import FOLDED
from ...analysis.views.columns import Column
from ...analysis.views.lens import Lens
from ...analysis.views.view import View
from ...model.keys import SPREAD, Aspect, statistic_of, with_aspect
from ...model.profile import values_at
from ...parsers import Frame, Table
from ..text.facts import comparison_title, period_text, runs_title, total_text
from ..text.launches import launch_of
from ..text.lines import sparkline
from .sheets import Sheet, Texts

_ROWS_FOR_READING = 20


def is_for_reading(options: Namespace) -> bool:
    return options.format in ("text", "markdown")


def row_limit(options: Namespace) -> int | None:
    """People get the first rows, and programs all, unless -n says otherwise."""
    if options.n is not None:
        return options.n or None
    return _ROWS_FOR_READING if is_for_reading(options) else None


def title(lens: Lens) -> list[str]:
    query, metric = lens.query, lens.metric
    name = runs_title(lens.study, query.runs)
    if query.base:
        name = comparison_title(lens.study, query)
    parts = [
        name,
        period_text(lens),
        f"{metric.label} by {query.group}",
        total_text(lens),
        *lens.changes,
    ]
    return [" · ".join(filter(None, parts))]


def row_record(frame: Frame, values: dict[str, float]) -> dict[str, Any]:
    """A ROW. Of pooled runs, the values are medians, and `runs` and `spread` say more."""
    own = {
        key: value for key, value in with_aspect(values, None).items() if key not in ("runs", FOLDED, ESTIMATED)
    }
    record = {**frame_fields(frame), "values": plain_values(own)}
    if ESTIMATED in values:
        record["estimated"] = values[ESTIMATED] > 0
    if "runs" in values:
        spread = {
            key: {aspect.value: number(values[aspect.of(key)]) for aspect in SPREAD}
            for key in own
            if Aspect.MIN.of(key) in values
        }
        record |= {"runs": int(values["runs"]), "spread": spread}
    return record


def records(
    table: Table, rows: Sequence[int], further: Mapping[Frame, dict[str, Any]] | None = None
) -> list[dict[str, Any]]:
    return [
        row_record(table.frames[row], values_at(table.values, row)) | (further or {}).get(table.frames[row], {})
        for row in rows
    ]


def row_extras(view: View) -> dict[Frame, dict[str, Any]]:
    """What explains a row's speed: an operator's input type, or how a kernel was launched."""
    found: dict[Frame, dict[str, Any]] = {
        frame: {"input_type": kind} for frame, kind in _input_types(view).items()
    }
    for frame in view.table.frames:
        if frame.kind and (launched := launch_of(view, frame)):
            recorded = {key: value for key, value in launched.config._asdict().items() if value is not None}
            found[frame] = {"launch": recorded | {"configs": launched.configs}}
    return found


def _input_types(view: View) -> dict[Frame, str]:
    """Of each row that has FLOP/s. Pooled runs go by the first."""
    trace = (view.pooled[0] if view.pooled else view).trace
    return trace.input_types if trace and "flops" in view.table.values else {}


def cause_records(causes: Sequence[Cause]) -> list[dict[str, Any]]:
    return [{"name": describe(cause.frame), "excess": number(float(cause.cost))} for cause in causes]


def name_columns(frames: Sequence[Frame], options: Namespace, names: Sequence[str] | None = None) -> list[Texts]:
    name = Texts("name", names or [frame.name for frame in frames], is_code=True)
    details = Texts("detail", [frame.detail for frame in frames], is_code=True)
    if is_for_reading(options):
        places = [location(frame._replace(file=frame.file and library_path(frame.file))) for frame in frames]
        label = "location" if options.format == "markdown" else ""
        return [name, Texts(label, places, is_code=True), details._replace(label=label and "detail")]
    lines = ["" if frame.line is None else str(frame.line) for frame in frames]
    return [name, Texts("file", [frame.file or "" for frame in frames]), Texts("line", lines), details]


def table_sheet(
    lens: Lens, options: Namespace, columns: list[Column], rows: list[int], notes: list[str], most_columns: int = 6
) -> Sheet:
    view, table = lens.view, lens.view.table
    texts = name_columns([table.frames[row] for row in rows], options)
    if types := _input_types(view):
        place = 0 if is_for_reading(options) else len(texts)
        texts.insert(place, Texts("input_type", [types.get(table.frames[row], "") for row in rows]))
    if is_for_reading(options):
        asked_for = (options.sort, columns[0].key)
        columns = [
            column
            for index, column in enumerate(columns)
            if column.key in asked_for or (index < most_columns and not _is_minor(column.key))
        ]
        if view.pooled and options.format == "text":
            series = (view.series(lens.metric.cost_key, row) for row in rows)
            texts.insert(0, Texts("by run", [sparkline(each) for each in series]))
    return Sheet(columns, rows, texts, notes)


def _is_minor(key: str) -> bool:
    return key == "primitive_calls" or statistic_of(key) == "avg"
