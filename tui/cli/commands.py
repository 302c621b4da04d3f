"""The printing commands. Each turns a state into sheets, and into the JSON that stands for them."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...analysis.columns import Column, table_columns, tree_columns
from ...analysis.combined import Compared, Pooled, change_status
from ...analysis.export import frame_fields, number, plain_values
from ...analysis.findings import findings, hidden_change, recording
from ...analysis.names import describe, library_path, location
from ...analysis.outline import Outline
from ...analysis.runs import RunList
from ...analysis.search import SearchIndex
from ...analysis.transforms import FOLDED
from ...analysis.view import STACKS, STRUCTURE_NOTES
from ...parsers import Frame, Table
from ...parsers.model.profile import values_at
from ..browser import header as chrome
from ..browser.panes.table import sparkline
from ..browser.state import State
from ..opening import UsageError, frames_named
from ..text.lines import plain
from .sheets import Sheet, Texts

_ROWS_FOR_READING = 20
_COLUMNS_FOR_READING = 6


class Printed(NamedTuple):
    sheets: list[Sheet]
    document: Callable[[], dict[str, Any]]
    remarks: Sequence[str] = ()  # for stderr


def _is_for_reading(options: Namespace) -> bool:
    return options.format in ("text", "markdown")


def _limit(options: Namespace) -> int | None:
    """People get the first rows, and programs all, unless -n says otherwise."""
    if options.n is not None:
        return options.n or None
    return _ROWS_FOR_READING if _is_for_reading(options) else None


def _title(state: State) -> list[str]:
    scope, metric = state.scope, state.metric
    name = chrome.runs_title(state.study, scope.runs)
    if scope.base:
        name = chrome.comparison_title(state.study, scope.base, scope.runs)
    label = metric.label if metric != state.view.metrics[0] or len(state.view.metrics) > 2 else ""
    parts = [
        name,
        state.view.profile.format,
        label,
        chrome.total_text(state),
        *(step.label for step in scope.steps),
    ]
    return [" · ".join(filter(None, parts))]


def _record(frame: Frame, values: dict[str, float]) -> dict[str, Any]:
    """A ROW. Of pooled runs, the values are medians, and `runs` and `spread` say more."""
    own = {key: value for key, value in values.items() if ":" not in key and key not in ("runs", FOLDED)}
    record = {**frame_fields(frame), "values": plain_values(own)}
    if "runs" in values:
        spread = {
            key: {name: number(values[f"{name}:{key}"]) for name in ("min", "max", "p95")}
            for key in own
            if f"min:{key}" in values
        }
        record |= {"runs": int(values["runs"]), "spread": spread}
    return record


def _records(table: Table, rows: Sequence[int]) -> list[dict[str, Any]]:
    return [_record(table.frames[row], values_at(table.values, row)) for row in rows]


def _names(frames: Sequence[Frame], options: Namespace, names: Sequence[str] | None = None) -> list[Texts]:
    name = Texts("name", names or [frame.name for frame in frames], is_code=True)
    details = Texts("detail", [frame.detail for frame in frames], is_code=True)
    if _is_for_reading(options):
        places = [location(frame._replace(file=frame.file and library_path(frame.file))) for frame in frames]
        label = "location" * (options.format == "markdown")
        return [name, Texts(label, places, is_code=True), details._replace(label=label and "detail")]
    lines = ["" if frame.line is None else str(frame.line) for frame in frames]
    return [name, Texts("file", [frame.file or "" for frame in frames]), Texts("line", lines), details]


def _table_sheet(
    state: State, options: Namespace, columns: list[Column], rows: list[int], notes: list[str]
) -> Sheet:
    view, table = state.view, state.view.table
    texts = _names([table.frames[row] for row in rows], options)
    if _is_for_reading(options):
        count = _COLUMNS_FOR_READING + 2 * isinstance(view, Compared)
        columns = [
            c
            for i, c in enumerate(columns)
            if (i < count and not c.key.endswith(("_avg", "_calls"))) or c.key in (options.sort, columns[0].key)
        ]
        if isinstance(view, Pooled) and options.format == "text":
            texts.insert(0, Texts("by run", [sparkline(view, state.metric.cost_key, row) for row in rows]))
    return Sheet(columns, rows, texts, notes)


def top(state: State, options: Namespace) -> Printed:
    view = state.view
    columns = table_columns(view, state.metric)
    keys = [column.key for column in columns if ":" not in column.key]
    if options.sort and options.sort not in keys:
        raise UsageError(f"this profile has no value {options.sort!r} to sort by; choose from {', '.join(keys)}")
    rows = next(c for c in columns if c.key == (options.sort or keys[0])).order()[: _limit(options)].tolist()
    notes = _title(state) + [plain(line) for line in chrome.headlines(state)]
    return Printed(
        [_table_sheet(state, options, columns, rows, notes)], lambda: {"rows": _records(view.table, rows)}
    )


def search(state: State, options: Namespace) -> Printed:
    view = state.view
    index = SearchIndex(view.table.frames, view.weights(view.table, state.metric))
    rows = [match.item for match in index.search(options.query, _limit(options))]
    sheet = _table_sheet(state, options, table_columns(view, state.metric), rows, [])
    remarks = [] if rows else [f"nothing matches {options.query!r}"]
    return Printed([sheet], lambda: {"rows": _records(view.table, rows)}, remarks)


def tree(state: State, options: Namespace) -> Printed:
    view, metric = state.view, state.metric
    shown = view.tree(state.folded)
    percent = options.min_percent if options.min_percent is not None else 1.0 * _is_for_reading(options)
    outline = Outline(shown, view.weights(shown, metric), view.total(metric))
    outline.set_open(slice(None), True)
    left_out = (np.abs(outline.weight) < percent / 100 * outline.whole) | (
        shown.depth >= (options.depth or np.inf)
    )
    nodes = outline.nodes()
    nodes = nodes[shown.covering(left_out)[nodes] == 0][: options.n or None]
    position = np.full(len(shown) + 1, -1)
    position[nodes] = np.arange(len(nodes))
    rows, parents, depths = nodes.tolist(), position[shown.parent[nodes]].tolist(), shown.depth[nodes].tolist()
    frames = [shown.frame_at(node) for node in rows]
    notes = _title(state)
    notes[0] += " · plumbing folded" * (FOLDED in shown.values) + f" · nodes under {percent:g}% left out" * bool(
        percent
    )
    notes += [STRUCTURE_NOTES[view.structure]] if view.structure != STACKS else []
    if _is_for_reading(options):
        texts = _names(frames, options, _indented(frames, parents, depths))
    else:
        texts = [Texts("parent", [str(p + 1 or "") for p in parents]), Texts("depth", list(map(str, depths)))]
        texts = [Texts("node", [str(n + 1) for n in range(len(rows))]), *texts, *_names(frames, options)]

    def document() -> dict[str, Any]:
        records = (
            {"parent": p, **_record(f, values_at(shown.values, n))}
            for n, p, f in zip(rows, parents, frames, strict=True)
        )
        return {"tree": list(records), "structure": view.structure}

    return Printed([Sheet(tree_columns(view, shown, metric), rows, texts, notes)], document)


def _indented(frames: Sequence[Frame], parents: Sequence[int], depths: Sequence[int]) -> list[str]:
    last_child = {parent: position for position, parent in enumerate(parents)}
    guides: list[str] = []
    names = []
    for position, (frame, parent, depth) in enumerate(zip(frames, parents, depths, strict=True)):
        is_last = last_child[parent] == position
        guides[depth:] = ["  " if is_last else "│ "]
        # Past 60 levels the indentation would be all that shows.
        lead = "".join(guides[1:-1]) if depth <= 60 else f"{depth + 1}›".rjust(118)
        names.append(lead + ("└ " if is_last else "├ ") * bool(depth) + frame.name)
    return names


def callers(state: State, options: Namespace) -> Printed:
    view, metric = state.view, state.metric
    frame, *others = frames_named(view, options.name)
    folded = state.can_fold_around(frame)
    sides = {}
    for side in ("callers", "callees"):
        table = view.neighbours([frame], side == "callers", folded)
        sides[side] = table, np.argsort(-view.weights(table, metric), kind="stable")[: _limit(options)].tolist()
    sheets = []
    for side, (table, rows) in sides.items():
        texts = _names([table.frames[row] for row in rows], options)
        notes = [
            f"{side.capitalize()} of {frame.name} {location(frame, short=True)}".strip()
            + (":" if rows else ": none")
        ]
        texts = texts if _is_for_reading(options) else [Texts("side", [side[:-1]] * len(rows)), *texts]
        sheets.append(Sheet(tree_columns(view, table, metric), rows, texts, notes))
    remarks = []
    if others:
        example = f"{others[0].name} {location(others[0], short=True)}".strip()
        remarks.append(f"{len(others) + 1} functions match; this is the costliest. Name another like {example!r}")
    return Printed(sheets, lambda: {side: _records(*found) for side, found in sides.items()}, remarks)


def summary(state: State, options: Namespace) -> Printed:
    found = findings(state.view, state.metric, state.study.run_names(state.scope.runs))[: options.n or None]
    facts = recording(state.view, state.metric)
    records = [
        {
            "kind": f.kind,
            "text": f.text,
            "name": f.frame.name if f.frame else None,
            "value": number(float(f.value)),
        }
        for f in found
    ]
    rank = Column("rank", "", "runs", np.arange(1.0, len(found) + 1))
    numbers, texts = [rank], [Texts("finding", [f.text for f in found])]
    if options.format == "csv":
        numbers = [Column("value", "value", "", np.array([f.value for f in found], float))]
        texts = [Texts(key, [str(record[key] or "") for record in records]) for key in ("kind", "name", "text")]
    return Printed(
        [Sheet(numbers, range(len(found)), texts, facts)], lambda: {"findings": records, "recording": facts}
    )


def runs(state: State, options: Namespace) -> Printed:
    study = state.study
    listed = RunList(study, state.scope, state.metric.name)
    count = len(study.runs)
    rows = list(state.scope.runs if options.run else range(count))[: options.n or None]
    flags = [f"outlier {odd.explanation()}".strip() if (odd := listed.outliers.get(run)) else "" for run in rows]
    texts = [Texts("label", [study.labels[run] for run in rows]), Texts("note", flags)]
    numbers = [Column("run", "run", "runs", np.arange(1.0, count + 1)), *listed.columns()]

    def record(run: int) -> dict[str, Any]:
        odd = listed.outliers.get(run)
        causes = (
            [{"name": describe(c.frame), "excess": number(float(c.excess))} for c in odd.causes] if odd else []
        )
        fields = {"label": study.labels[run], "format": study.runs[run].profile.format, "causes": causes}
        return {"run": run + 1, "values": plain_values(listed.values(run)), "outlier": odd is not None, **fields}

    return Printed([Sheet(numbers, rows, texts)], lambda: {"runs": list(map(record, rows))})


def diff(state: State, options: Namespace) -> Printed:
    view, metric = state.view, state.metric
    table, columns = view.table, table_columns(view, metric)
    rows = columns[0].order()[: _limit(options)].tolist()
    if _is_for_reading(options):
        changed = view.weights(table, metric, own=True) > 0
        rows = [row for row in rows if changed[row]]
    values = [values_at(table.values, row) for row in rows]
    remarks = [finding.text for finding in hidden_change(view, metric)] or ["No change."] * (not rows)
    statuses = [change_status(each, metric.cost_key) for each in values]
    sheet = _table_sheet(state, options, columns, rows, _title(state) + remarks)
    sheet = sheet._replace(texts=[Texts("" if options.format == "text" else "status", statuses), *sheet.texts])

    def record(row: int, each: dict[str, float], status: str) -> dict[str, Any]:
        def side(prefix: str) -> dict[str, float | int]:
            return plain_values(
                {k.removeprefix(prefix): v for k, v in each.items() if k.rpartition(":")[0] == prefix[:-1]}
            )

        before, after = (
            side("before:") if each["listed:before"] else None,
            side("") if each["listed:after"] else None,
        )
        sides = {"before": before, "after": after, "delta": side("delta:") or None}
        return {**frame_fields(table.frames[row]), **sides, "status": status or None}

    def document() -> dict[str, Any]:
        assert isinstance(view, Compared)
        totals = {"before": view.before.total(metric), "after": view.after.total(metric)}
        return {
            "rows": list(map(record, rows, values, statuses)),
            "total": {side: None if total is None else number(total) for side, total in totals.items()},
        }

    return Printed([sheet], document)


COMMANDS = {command.__name__: command for command in (top, tree, search, callers, summary, runs, diff)}
