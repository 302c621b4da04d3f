"""`perf report --stdio`, and rows copied from perf's own screen. Call graphs under rows are passed over."""

import re

from ...model.frames import Frame
from ...model.keys import total_key
from ...model.meta import Meta, with_total
from ...model.profile import Profile, Table, columns_from
from ..text.report import Anchor, Lines, TextFormat
from ..text.rows import unjoined

_SAMPLES = re.compile(r"(?:# {1,9})?Samples: \d{1,9}[KMG]? +of events? '([^'\n]{1,500})'")
_COUNT = re.compile(r"Event count \(approx\.\): (\d{1,20})")
_HEADER = re.compile(r"(?:# {1,99})?(?:Children[ ,]{1,99}Self|Overhead)[ ,]{1,99}(?=[A-Zsu])")
_LABEL = re.compile(
    r"Shared Object|Source File|guest (?:sys|usr)|Parent symbol|Trace output|IPC|\[IPC Coverage\]|[^ ,#]+"
)
_COUNT_LABELS = ("Samples", "Period")
_SHARES = re.compile(r"(?<!\S)(?:[-+] )?((?:\d{1,3}\.\d\d% ){1,60})")
_SYMBOL = re.compile(r"(?<!\S)\[[.kguH]\] ")
_BARE_ROW = re.compile(r"(?<!\S)(?:[-+] +)?(?:\d{1,3}\.\d\d% +){1,2}(?:\S{1,200} +){1,4}\[[.k]\] ")
_MODULE = re.compile(r"(?:\[JIT\] tid \d+|\S+(?: \(deleted\))?)$")
_STARTS = re.compile(rf"{_SHARES.pattern}|(?<!\S)[|#]")
# Joined lines were already split at each `#`, so the rows follow the last one.
_JOINED = re.compile(rf"{_HEADER.pattern}|^# \d{{1,3}}\.\d\d% ")
_SCROLL_BAR = "▒◆ "
_BRANCH = re.compile(r"\||---?[^-]")
_CLOCK = re.compile(r"(?:cpu|task)-clock\b")
_LINES_BEFORE_HEADER = 8


def _key(event: str) -> str:
    return "self_" + re.sub(r"\W", "_", event)


class _Reader:
    """Each event is a metric. Its values are shares of its count, or stay percentages where that is not given."""

    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.events: list[str] = []
        self.group: list[str] = []  # the events of the table being read
        self.counts: dict[str, float] = {}
        self.labels: list[str] = []
        self.has_commas = False
        self.rows: dict[Frame, dict[str, float]] = {}
        self.rows_in_table = 0
        self.in_graph = False
        self.is_opened = False  # whether the last row is one that perf's screen shows with its call graph

    def read(self) -> Profile | None:
        for line in unjoined(self.lines, _JOINED, _STARTS):
            line = line.rstrip(_SCROLL_BAR)
            if self.rows and line.startswith("PerfTop:"):  # The next refresh is another report.
                break
            if self.has_commas:
                line = " ".join(line.replace(",", " ").split())
            if (samples := _SAMPLES.match(line)) and not self._start_events(samples[1]):
                break
            if count := _COUNT.search(line):
                # A group's count is the sum over its events.
                self.counts |= {self.group[0]: float(count[1])} if len(self.group) == 1 else {}
            elif _HEADER.match(line):
                if self.rows_in_table:
                    break
                self.labels, self.has_commas = _LABEL.findall(line), "," in line
            elif self.rows and not self.labels and not samples and self.lines.untaken > _LINES_BEFORE_HEADER:
                break  # Without a header, nothing else tells one list from the next.
            elif self._is_under_opened_row(line):
                pass
            elif (shares := _SHARES.match(line)) and self._add(shares):
                self.rows_in_table += 1
                self.in_graph, self.is_opened = False, line.startswith("- ") and bool(_SYMBOL.search(line))
            elif line.startswith("# (Tip:") or (not self.rows and self.lines.untaken > _LINES_BEFORE_HEADER):
                break
            elif not (samples or self._is_graph(line)):
                if line.startswith("#"):
                    self.lines.pass_over()
                continue
            self.lines.take()
        return self._profile() if self.rows else None

    def _start_events(self, names: str) -> bool:
        """False if an event comes again, which starts the next report."""
        group = re.split(r", ", names.removeprefix("anon group { ").removesuffix(" }"))
        if set(group) & set(self.events) or (self.rows and not self.events):
            return False
        self.events += group
        self.group, self.labels, self.rows_in_table, self.has_commas = group, [], 0, False
        return True

    def _is_under_opened_row(self, line: str) -> bool:
        """The screen draws no branches. Its graphs have shares, but not the mark that a row's symbol has."""
        self.is_opened &= not (self.lines.after_blank or _SYMBOL.search(line))
        return self.is_opened

    def _is_graph(self, line: str) -> bool:
        """A call graph can be thousands of lines long, and a blank line ends it."""
        if not self.rows_in_table or line.startswith("#"):
            return False
        self.in_graph = bool(_BRANCH.match(line)) or (self.in_graph and not self.lines.after_blank)
        return self.in_graph or (self.lines.untaken == 1 and " " not in line)

    def _add(self, shares: re.Match[str]) -> bool:
        percents = [float(share[:-1]) for share in shares[1].split()]
        group = self.group or [""]
        *numbers, text = shares.string[shares.end() :].split(
            " ", sum(map(self.labels.count, _COUNT_LABELS)) * len(group)
        )
        has_children = "Children" in self.labels if self.labels else len(percents) == 2 * len(group)
        frame = self._frame(text)
        if not frame or len(percents) < len(group) * (1 + has_children) or not all(map(str.isdecimal, numbers)):
            # Neither the upper levels of --hierarchy nor folded call chains are rows.
            if self.labels and "/" not in self.labels and ";" not in text:
                self.lines.skip_damaged(shares.string)
            self.lines.pass_over()
            return False
        # perf prints a symbol once for each command, thread or processor that ran it.
        values = self.rows.setdefault(frame, {})
        for index, event in enumerate(group):
            key = _key(event)
            own = percents[index + len(group)] if has_children else percents[index]
            values[key] = values.get(key, 0.0) + own
            if has_children:
                values[total_key(key)] = min(values.get(total_key(key), 0.0) + percents[index], 100.0)
        return True

    def _frame(self, text: str) -> Frame | None:
        if self.labels and "Symbol" not in self.labels:
            return Frame(text)
        before, *symbol = _SYMBOL.split(text, maxsplit=1)
        if not symbol:
            return None
        following = self.labels[self.labels.index("Symbol") + 1 :] if self.labels else []
        name, *cells = symbol[0].rsplit(" ", len(following))
        module = dict(zip(following, cells, strict=False)).get("Shared Object")
        if not module and (not self.labels or "Shared Object" in self.labels):
            module = found[0] if (found := _MODULE.search(before[-300:].rstrip())) else None
        return Frame(name, module)

    def _profile(self) -> Profile:
        values = columns_from(list(self.rows.values()))
        units, names = {}, {}
        meta: Meta = {}
        events = [event for event in self.events or [""] if _key(event) in values]
        # A hybrid processor counts the same thing once for each kind of core. The busier kind leads.
        twins = [event for event in events if event.partition("/")[2] == events[0].partition("/")[2] != ""]
        main = max(twins or events[:1], key=lambda event: self.counts.get(event, 0))
        renamed = {_key(main): "self", total_key(_key(main)): "total"}
        values = {renamed.get(key, key): column for key, column in values.items()}
        for event in events:
            key, whole = renamed.get(_key(event), _key(event)), self.counts.get(event)
            units[key] = "percent" if whole is None else event.partition(":")[0]
            if whole is not None and _CLOCK.match(event):
                whole, units[key] = whole / 1e9, "seconds"
            for each in values.keys() & {key, total_key(key)}:
                values[each] *= 1.0 if whole is None else whole / 100
                if units[key] not in ("percent", "seconds"):
                    values[each] = values[each].round()
            meta = with_total(meta, key, 100.0 if whole is None else whole)
            names[key] = event
        meta["units"], meta["names"] = units, names
        return Profile(FORMAT.name, Table(list(self.rows), values), meta=meta)


FORMAT = TextFormat(
    "perf-report",
    [
        Anchor(re.compile("Samples: "), _SAMPLES),
        Anchor(re.compile(r"(?:Children|Overhead)[ ,].{0,200}(?:Symbol|Shared Object|Command)"), _HEADER),
        Anchor(re.compile(r"\[[.k]\] "), _BARE_ROW, is_header=False),
    ],
    lambda lines: _Reader(lines).read(),
    owns_its_lines=True,
)
