"""The table that torch.profiler and torch.autograd.profiler print, from 0.4 on."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from ...model.frames import DETAIL_SEPARATOR, DEVICE, OVERLAY, Frame
from ...model.meta import Meta, states_total, with_total
from ...model.profile import Profile, Table, columns_from
from ..text.cells import CellReader, Cells, labels
from ..text.report import Anchor, Lines, TextFormat

_NUMBER = r"-?\d{1,20}(?:\.\d{1,12})?"
_TIME = rf"{_NUMBER} ?(?:ns|[uµμ]s|ms|s)"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0}
_cells = CellReader(T=_TIME, P=rf"{_NUMBER}%|NaN|nan%?|inf%", M=rf"{_NUMBER} ?[KMGT]?[Bb]", Z="0", I=r"-?\d{1,20}")
_ACCEPTS = {"T": "T", "P": "[PZ]", "M": "M", "I": "[IZ]"}
_AMOUNT = re.compile(r"(-?[\d.]+) ?(\D*)")

_DEVICE = r"(?:[A-Z][A-Z0-9_]{1,20}|None)"
_LABEL = re.compile(
    rf"\s*(?:(?P<self>Self )?(?P<device>{_DEVICE})(?P<what> total %| total| time avg| time| Mem| %|)"
    r"|(?P<other>Overload Name|Name|# of Calls|Number of Calls|Calls|Node ID|Input Shapes|Source Location"
    r"|(?:Total )?[KMGTP]?FLOPs))(?!\S)"
)
_HEADER = re.compile(
    rf"Name[ |*]{{1,400}}(?:Overload Name|Self {_DEVICE}|{_DEVICE} (?:total|time|Mem)|# of Calls)(?!\w)"
)
_FOOTER = re.compile(rf"(Self )?\b({_DEVICE}) time total: {{1,40}}({_TIME})(?!\w)")
_RULE = re.compile(r"(?<!\S):?-{3,}:?(?!\S)")
_SHAPES = re.compile(r"\[[\[\]\d, -]*(?<=[\[\]\d,])(?!\S)")
_FLOPS = re.compile(r"(?:--|\d{1,30}\.\d{1,6})(?!\S)")
_STACK_ENTRY = re.compile(
    r"<built-in [^<>]{1,300}>|\.\.\.[^<>]{0,200}? at 0x[0-9a-f]{1,16}>|"
    r"(?:<frozen |\.\.\.\S{0,80} )?\S{1,1000}\(\d{1,9}\): \S+|nn\.Module: \S+"
)
# Rows with no header are read only in today's layouts, whose shapes differ from each other.
_HOST, _ON_DEVICE = "Self CPU % Self CPU CPU total % CPU total CPU time avg", "Self GPU Self GPU % GPU total"
_KNOWN_LAYOUTS = [
    f"Name {_HOST} {device} {memory} # of Calls"
    for device in (f"{_ON_DEVICE} GPU time avg", "")
    for memory in ("CPU Mem Self CPU Mem GPU Mem Self GPU Mem", "CPU Mem Self CPU Mem", "")
]


class _Column(NamedTuple):
    key: str
    type: str


@dataclass
class _Layout:
    columns: list[_Column] = field(default_factory=list)
    device: str | None = None
    has_overload: bool = False
    has_shapes: bool = False
    has_stack: bool = False
    flops_scale: float | None = None

    def row_pattern(self) -> re.Pattern[str]:
        return re.compile("".join(_ACCEPTS[column.type] for column in self.columns) + "(?![TPM])")


def _read_header(line: str, position: int) -> tuple[_Layout, int]:
    layout = _Layout()
    found, end = labels(_LABEL, line, position)
    for label in found:
        if other := label["other"]:
            layout.has_overload |= other == "Overload Name"
            layout.has_shapes |= other == "Input Shapes"
            layout.has_stack |= other == "Source Location"
            if other.endswith("FLOPs"):
                layout.flops_scale = 1000.0 ** ("KMGTP".find(other[-6:-5] or " ") + 1)
            elif other.endswith(("Calls", "ID")):
                layout.columns.append(_Column("calls" if other.endswith("Calls") else "node_id", "I"))
            continue
        if not (label["self"] or label["what"]):
            return layout, label.start()
        key = "self" if label["self"] else "total"
        if label["device"] != "CPU":
            layout.device, key = label["device"], f"{key}_device"
        what = label["what"]
        if what.endswith("%"):
            layout.columns.append(_Column(f"{key} %", "P"))
        elif what == " Mem":
            layout.columns.append(_Column(f"{key}_memory", "M"))
        else:
            layout.columns.append(_Column(f"{key}_avg" if what.startswith(" time") else key, "T"))
    return layout, end


def _amount(text: str) -> float | None:
    found = _AMOUNT.fullmatch(text)
    if not found:
        return None
    number, unit = float(found[1]), found[2]
    if unit[-1:] in ("b", "B"):
        return float(round(number * 1024 ** ("KMGT".find(unit[0]) + 1)))
    return number * _SECONDS.get(unit, 1.0)


class _Row(NamedTuple):
    name: str
    values: dict[str, float]
    details: list[str]


class _Reader:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.layout = _Layout()
        self.pattern: re.Pattern[str] | None = None
        self.rows: list[_Row] = []
        self.meta: Meta = {}
        self.has_header = False
        self.last_line = 0

    def read(self) -> Profile | None:
        for line in self.lines:
            if header := _HEADER.search(line):
                if self.pattern:
                    break
                self.layout, end = _read_header(line, header.start())
                if not self.layout.columns:
                    return None
                self.pattern, self.has_header, line = self.layout.row_pattern(), True, line[end:]
                self.lines.take()
            elif not self.pattern and not self._adopt_known_layout(line):
                return None
            footers = list(_FOOTER.finditer(line)) if "time total" in line else []
            if "self_total" not in self.meta:
                self._read_rows(_RULE.sub(" ", line[: footers[0].start()] if footers else line))
            for footer in footers:
                self._read_footer(footer)
            if self._is_complete() or ("self_total" in self.meta and self.lines.untaken > 3):
                break
        return self._profile() if len(self.rows) > (0 if self.has_header else 1) else None

    def _adopt_known_layout(self, line: str) -> bool:
        types = _cells(line).types
        for header in _KNOWN_LAYOUTS:
            layout = _read_header(header, 0)[0]
            if (found := layout.row_pattern().search(types)) and found.start() > 0:
                layout.has_shapes, layout.device = True, None
                self.layout, self.pattern = layout, layout.row_pattern()
                self.lines.warn("the table's header is missing; its columns were told from the shape of its rows")
                return True
        return False

    def _is_complete(self) -> bool:
        on_device = any(column.key in ("self_device", "total_device") for column in self.layout.columns)
        has_device_footer = "self_device_total" in self.meta or "total_device_sum" in self.meta
        return has_device_footer or ("self_total" in self.meta and not on_device)

    def _read_footer(self, footer: re.Match[str]) -> None:
        # Before 1.7 the device footer adds up nested totals, so it is no base for shares.
        on_device = "self_device_total" if footer[1] else "total_device_sum"
        self.meta |= cast(Meta, {"self_total" if footer[2] == "CPU" else on_device: _amount(footer[3])})
        self.lines.take()

    def _read_rows(self, line: str) -> None:
        assert self.pattern
        cells, done = _cells(line), 0
        while found := self.pattern.search(cells.types, done + 1):
            name = cells.text(done, found.start())
            if done:
                name = self._read_tail(name)
            if not name or _holds_cells(_cells(name)):
                self.lines.skip_damaged(name or line)
                name = ""
            self._add_row(name, cells, found.start())
            done = found.end()
        rest = cells.text(done, len(cells.types))
        if done or (self.rows and self.layout.has_stack and _STACK_ENTRY.search(rest[:2000])):
            self.lines.take()
            self.last_line = self.lines.number
            rest = self._read_tail(rest, ends_line=True) if done else self._read_stack(rest, ends_line=True)
        if rest and _holds_cells(_cells(rest)):
            self.lines.skip_damaged(rest)
        elif self.rows and self.layout.has_stack and not self.lines.after_blank:
            self.lines.pass_over()  # A stack's entry that was cut past recognition.

    def _add_row(self, name: str, cells: Cells, first: int) -> None:
        amounts = ((c.key, _amount(cells.cell(first + i))) for i, c in enumerate(self.layout.columns))
        details = []
        if self.layout.has_overload:
            base, _, overload = name.partition("  " if "  " in name else " ")
            if overload and ("  " in name or ("::" in base and overload.isidentifier())):
                name, details = base, [overload.strip()]
        self.rows.append(_Row(name, {key: value for key, value in amounts if value is not None}, details))

    def _read_tail(self, text: str, ends_line: bool = False) -> str:
        """Give the last row the cells that follow its numbers. Returns what is left: the next row's name."""
        row = self.rows[-1]
        if self.layout.has_shapes and (shapes := _SHAPES.match(text)):
            if shapes[0].strip("[], "):
                row.details.append(" ".join(shapes[0].split()))
            text = text[shapes.end() :].lstrip()
        # With stacks too, torch prints the FLOPs before them, against its own header.
        for _ in range(2):
            if self.layout.flops_scale and (flops := _FLOPS.match(text)):
                if flops[0] != "--":
                    row.values["flops"] = float(round(float(flops[0]) * self.layout.flops_scale))
                text = text[flops.end() :].lstrip()
            if self.layout.has_stack:
                text = self._read_stack(text, ends_line)
        return text

    def _read_stack(self, text: str, ends_line: bool) -> str:
        position = 0
        # On a joined line the last words are the next row's name, even if that is a Python frame.
        while (entry := _STACK_ENTRY.match(text, position)) and (ends_line or entry.end() < len(text)):
            self.rows[-1].details.append(entry[0])
            position = entry.end()
            while text[position : position + 1] == " ":
                position += 1
        if ends_line and not position and _STACK_ENTRY.search(text[:2000]):  # A path with spaces.
            self.rows[-1].details.append(text)
            return ""
        return text[position:]

    def _profile(self) -> Profile | None:
        rows = [row for row in self.rows if row.name]
        keys = {column.key for column in self.layout.columns}
        if rows and not self.meta and keys & {"self", "self_device"}:
            if _calls_are_cut(rows[-1].values):
                del rows[-1]
            self.lines.warn("the table ends without its footer, so rows may be missing", self.last_line)
        if not rows:
            return None
        for key in ("self", "self_device"):
            self._total_from_shares(rows, key)
        listed = sum(row.values.get("self", 0.0) for row in rows)
        if (whole := self.meta.get("self_total")) is not None and listed > 1.02 * whole + 1e-6 * len(rows):
            self.lines.warn("the rows add up to more than the total: two tables may be mixed", self.last_line)
        if self.layout.device:
            self.meta["device"] = self.layout.device
        values = columns_from([{k: v for k, v in row.values.items() if not k.endswith("%")} for row in rows])
        return Profile(FORMAT.name, Table(_frames(rows), values), meta=self.meta)

    def _total_from_shares(self, rows: list[_Row], key: str) -> None:
        """Without a footer, the largest printed share still gives the total."""
        largest = max((row.values for row in rows), key=lambda values: values.get(f"{key} %", 0.0))
        if not states_total(self.meta, key) and key in largest and largest.get(f"{key} %", 0.0) >= 1:
            self.meta = with_total(self.meta, key, largest[key] / largest[f"{key} %"] * 100)


def _holds_cells(cells: Cells) -> bool:
    return re.search("[TPM][TPM]|P[^I]$|^T", cells.types) is not None and "." in cells.line


def _calls_are_cut(values: dict[str, float]) -> bool:
    if values.get("total_avg", 0) > 0 and "calls" in values and "total" in values:
        return values["total"] / values["total_avg"] > 5 * values["calls"]
    return False


def _frames(rows: list[_Row]) -> list[Frame]:
    def is_on_device(row: _Row) -> bool:
        return row.values.get("total") == 0 and row.values.get("total_device", 0) > 0

    host_names = {row.name for row in rows if not is_on_device(row)}
    frames = []
    for row in rows:
        kind = ""
        if is_on_device(row):
            covers_kernels = row.name in host_names or row.values.get("self_device %", 0) > 100.5
            kind = OVERLAY if covers_kernels or row.name.startswith("ProfilerStep") else DEVICE
        frames.append(Frame(row.name, kind=kind, detail=DETAIL_SEPARATOR.join(row.details)))
    return frames


_ROW_SHAPE = re.compile(r"%[ |]{1,40}[\d.]{5,20}[um]?s[ |]{1,40}[\d.]{1,10}%?[ |]{1,40}[\d.]{5,20}[um]?s[ |]")
FORMAT = TextFormat(
    "torch-table",
    [Anchor(_HEADER, hints="N"), Anchor(_ROW_SHAPE, re.compile(""), is_header=False, hints="%")],
    lambda lines: _Reader(lines).read(),
    is_table=True,
    has_footer=True,
    owns_its_lines=True,
)
