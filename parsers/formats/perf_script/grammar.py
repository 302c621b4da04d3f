"""The lines that `perf script` prints, after builtin-script.c and evsel_fprintf.c in perf's source.

Any field can be left out, but their order is fixed:

    sample    COMM PID/TID [CPU] MISC DATE TIME: PERIOD EVENT: DETAILS, and then a frame or a call chain
    frame     ADDRESS SYMBOL+OFFSET (MODULE)
    chain     a frame a line, the leaf first, each after a tab; then a blank line

A thread's name and an event's details are free text, so a header is read outwards from its time or its event.
Bare numbers differ only in their widths: 3 for a CPU, 5 or 7 for a TID, 10 for a period, 16 for an address.
"""

import re
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from ....model.frames import THREAD, Frame

UNKNOWN = Frame("[unknown]")
SIDE_BAND = re.compile(rb"(?<!\S)PERF_RECORD_[A-Z]")
COMMENTS = (b"#", b"```")
# Fields that take the place of a chain's blank line: instructions, registers, branches, addresses, page sizes.
CHAIN_END = re.compile(
    rb"\s{0,2}(?:ilen:|insn:|IPC:|ABI:\d|0x[0-9a-f]+[/(])|(?: [ 0-9a-f]{14}[0-9a-f])?(?: \d+[KMG]| N/A){0,2}$"
)
# Fields on lines of their own: source lines and code, instructions between branches, BPF output, metrics.
EXTRA = re.compile(rb"  \S|\|\d|\t(?:\t|[0-9a-f]{16}\t|\S+:)| +(?:BPF |[0-9a-f]{4}: )|.{0,200}\tmetric:")
_HEADER_BYTES = 400
_LONGEST_START = 100  # of all the fields before the time, and the period
_LINES_LOOKED_AT = 300
_ADDRESS_WIDTH, _PERIOD_WIDTH, _CPU_WIDTH, _TID_WIDTH = 16, 10, 3, 5
_LARGEST_TID = 1 << 22

_TIME = re.compile(rb"(?<!\S)(\d{1,12})\.(\d{3,9}):(?!\S)")
_EVENT = rb"(raw 0x\w{1,16}(?::\w{1,16})?|[A-Za-z0-9\[{]\S{0,300}):(?!\S)"
_COST = re.compile(rb"( +\d{1,20}(?!\S))?(?: +" + _EVENT + rb")?")
_EVENT_AFTER_NUMBER = re.compile(rb"[\d\]](?: +[KUHGg]{1,5})? +" + _EVENT)
_ANY_EVENT = re.compile(rb"(?<!\S)" + _EVENT)
_LAST_NUMBER = re.compile(rb"(?:^|(?<=\S) )( {0,30}(\d{1,20}))$")
_TID_AND_PERIOD = re.compile(
    rb"(?:\s\d{3,7}|\s\d{1,7}/\d{1,7}|\s\[\d{3}\]) {1,20}\d{1,20}(?: {1,60}\S{1,300}:(?!\S)|$)"
)
_AFTER_TID = re.compile(
    r"(?: {0,9}\[(?:\d{3,5}|-01)\])?(?:(?:(?<=[\d\]]) {1,9}|(?:^| )(?=\w{1,5}  ))[KUHGg]{1,5})?"
    r"(?: {0,9}\d{4}-\d\d-\d\d [\d:.]{8,20})? {0,40}$"
)
_BARE_CPU = re.compile(rf"(?<= [ \d]{{{_TID_WIDTH - 1}}}\d) [ \d]{{{_CPU_WIDTH - 1}}}\d$")
_PID = re.compile(r"(?<!\S)-?\d+/(?=-?\d+$)")

_MODULE = rb"(?<!\S)\((?:\.{0,2}/|\[[\w.]+\]\)|inlined\))|\+0x[0-9a-f]+ \("
_FRAME = re.compile(rb"\s{0,60}([0-9a-f]{1,16})(?: +|$)")
_SURE_FRAME = re.compile(rb"\t[ 0-9a-f]{15}[0-9a-f](?: |$)|\s*[0-9a-f]{1,16} .*?(?:%b)" % _MODULE)
# An address, unlike most counts, is long or has letters among its digits. perf does not pad it with zeros.
_LIKELY_FRAME = re.compile(
    rb"\s*(?!0)(?:(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{3,16}(?: [\w\[<(]|$)|\d{6,16} [A-Za-z_\[])"
)
_HEXADECIMAL = re.compile(rb"(?<! ) +[0-9a-f]{1,16}(?!\S)")
_LOOSE_ADDRESS = re.compile(rb"(?=[a-f]{0,15}\d)[0-9a-f]{4,16}(?!\S)")
_AFTER_FRAME = re.compile(rb" => | ilen: \d| insn: | ABI:\d|\s+IPC: | 0x[0-9a-f]+[/(]")
_OFFSET = re.compile(r"\+0x[0-9a-f]+$")
_ENDS_IN_BRACKETS = re.compile(rb" \(.+\)$")
_TRACEPOINT = re.compile(rb" \d+ +(?:\[\d+\] +)?\d+\.\d{6,9}: +(?:\d+ +\S+|\w+:\w+):(?!\S)")


class Header(NamedTuple):
    thread: bytes  # all that stands before the time; see `thread_of`
    time: int | None  # in nanoseconds
    period: int | None
    event: bytes
    frame: bytes  # the sample's own, where no call chain follows


class PrintedFields(NamedTuple):
    """The fields that a file was printed with. They settle what one line cannot."""

    has_time: bool
    has_event: bool
    has_period: bool  # known from the first lines; a period can also show by its width
    has_module: bool
    has_chains: bool
    is_padded: bool  # False where the spaces were collapsed, and the widths with them

    def header(self, line: bytes, starts_block: bool) -> Header | None:
        if self.has_time:
            header = self._timed_header(line)
            return header if header and (header.event or not self.has_event) else None
        if self.has_event:
            event = _EVENT_AFTER_NUMBER.search(line, 0, _HEADER_BYTES)
            if not event and (starts_block or not is_frame(line)):
                event = _ANY_EVENT.search(line, 0, _HEADER_BYTES)
            if not event:
                return None
            return self._untimed_header(
                line[: event.start(1)], event[1], _own_frame(line[event.end() :], self.has_module)
            )
        if self.has_chains:
            return self._untimed_header(line, b"", b"") if starts_block and not _is_wide_frame(line) else None
        if (addresses := _addresses(line)) and addresses[0].start() <= _LONGEST_START:
            return self._untimed_header(line[: addresses[0].start()], b"", _own_frame(line, self.has_module))
        return None

    def _timed_header(self, line: bytes) -> Header | None:
        time = _TIME.search(line, 0, _HEADER_BYTES)
        cost = time and _COST.match(line, time.end())
        if not time or not cost:
            return None
        period, event, rest = cost[1], cost[2] or b"", line[cost.end() :]
        if period and not event:
            symbol_follows = not self.is_padded and rest and not _LOOSE_ADDRESS.match(rest.lstrip())
            if len(period) > _ADDRESS_WIDTH or symbol_follows:  # It is an address with no letter in it.
                period, rest = None, line[time.end() :]
        nanoseconds = int(time[1] + time[2].ljust(9, b"0"))
        frame = _own_frame(rest, self.has_module) if rest else b""
        return Header(line[: time.start()], nanoseconds, int(period) if period else None, event, frame)

    def _untimed_header(self, start: bytes, event: bytes, frame: bytes) -> Header:
        if number := _LAST_NUMBER.search(start[:_HEADER_BYTES].rstrip()):
            before = start[: number.start()]
            is_period = len(number[1]) >= _PERIOD_WIDTH if self.is_padded else before.rstrip(b"]")[-1:].isdigit()
            if is_period or self.has_period or int(number[2]) > _LARGEST_TID:
                return Header(start[: number.start(2)], None, int(number[2]), event, frame)
        return Header(start, None, None, event, frame)

    def frame(self, line: bytes) -> Frame | None:
        found = _FRAME.match(line)
        if not found:
            return None
        symbol, module = line[found.end() :].decode(errors="replace").strip(), ""
        if not symbol:
            return Frame(f"0x{found[1].decode()}")
        if self.has_module or symbol.endswith(" (inlined)"):
            symbol, module = _split_module(symbol)
        module = _OFFSET.sub("", module)
        name = _OFFSET.sub("", symbol) or UNKNOWN.name
        return Frame(name, None if module in ("", UNKNOWN.name, "inlined") else module)


@lru_cache(maxsize=16384)  # Most samples hit an address that an earlier one did.
def _own_frame(rest: bytes, has_module: bool) -> bytes:
    if extra := _AFTER_FRAME.search(rest):
        rest = rest[: extra.start()]
    addresses = _addresses(rest)
    if not addresses:
        return rest if _LOOSE_ADDRESS.match(rest.lstrip()) else b""
    # A data address or a weight may come before the sampled address, and a physical address after its symbol.
    with_symbol = [found for found in addresses if rest[found.end() : found.end() + 2].strip()]
    start = (with_symbol or addresses)[-1].start()
    return rest[start : rest.rfind(b")") + 1 or None] if has_module else rest[start:]


def is_frame(line: bytes) -> bool:
    return bool(_FRAME.match(line))


def _is_wide_frame(line: bytes) -> bool:
    found = _FRAME.match(line)
    return found is not None and found.end(1) >= _ADDRESS_WIDTH


def _addresses(text: bytes) -> list[re.Match[bytes]]:
    return [found for found in _HEXADECIMAL.finditer(text) if len(found[0]) > _ADDRESS_WIDTH]


def _split_module(text: str) -> tuple[str, str]:
    """The module is the last bracket. Both it and the symbol can hold brackets of their own."""
    if not text.endswith(")"):
        return text, ""
    depth = 0
    for position in range(len(text) - 1, -1, -1):
        depth += (text[position] == ")") - (text[position] == "(")
        if depth == 0:
            if text[position - 1 : position].strip():
                break
            return text[:position].rstrip(), text[position + 1 : -1]
    return text, ""


def thread_of(start: bytes) -> Frame:
    """A thread, labelled with its name and TID."""
    text = _BARE_CPU.sub("", _AFTER_TID.sub("", start[:_HEADER_BYTES].decode(errors="replace")))
    return Frame(_PID.sub("", " ".join(text.split())) or "thread", kind=THREAD)


def _first_lines(head: bytes) -> list[bytes]:
    lines = (line.rstrip() for line in (*head.replace(b"\r\r\n", b"\n").splitlines(), b""))
    wanted = (line[:5000] for line in lines if not line.startswith(COMMENTS) and b"PERF_RECORD_" not in line)
    return list(islice(wanted, _LINES_LOOKED_AT))


def layout_of(head: bytes) -> PrintedFields:
    lines = _first_lines(head)
    texts = [line for line in lines if line]
    timed = [line for line in texts if _TIME.search(line, 0, _HEADER_BYTES) and line[:1] != b"\t"]
    starts = timed or [line for line in texts if not is_frame(line) and not EXTRA.match(line)]
    starts = starts or [line for line in texts if not _is_wide_frame(line)]
    with_event = sum(_names_event(line) for line in starts)
    framed = [line for line in texts if is_frame(line) or _addresses(line) or line in timed]
    in_brackets = sum(bool(_ENDS_IN_BRACKETS.search(line)) for line in framed)
    return PrintedFields(
        has_time=bool(timed),
        has_event=with_event > len(starts) / 2,
        has_period=bool(starts) and all(_TID_AND_PERIOD.search(line, 0, _HEADER_BYTES) for line in starts),
        has_module=in_brackets > len(framed) / 2 or any(re.search(_MODULE, line) for line in framed),
        has_chains=any(line[:1] == b"\t" for line in texts) or b"" in lines[1:-2],
        is_padded=any(b"  " in line or b"\t" in line for line in texts),
    )


def _names_event(line: bytes) -> bool:
    if time := _TIME.search(line, 0, _HEADER_BYTES):
        cost = _COST.match(line, time.end())
        return bool(cost and cost[2])
    return bool(_ANY_EVENT.search(line, 0, _HEADER_BYTES))


def is_perf_script(head: bytes) -> bool:
    """Most of the first lines must fit the grammar, and many must hold what other text would not."""
    lines = [line for line in _first_lines(head) if line]
    if not any(is_frame(line) or _addresses(line) or _TIME.search(line) for line in lines[:20]):
        return False
    layout = layout_of(head)
    has_samples = layout.has_time or (layout.has_event and layout.has_chains)
    fitting = proofs = 0
    for line, below in pairwise([*lines, b""]):
        header = None if line[:1] == b"\t" else layout.header(line, starts_block=False)
        frame = header.frame if header else line
        if _SURE_FRAME.match(frame) or _TRACEPOINT.search(line):
            proofs += 1
        elif _LIKELY_FRAME.match(frame):
            proofs += has_samples or (_is_wide_frame(frame) and not frame.split()[0].isdigit())
        fitting += bool(header or is_frame(line) or EXTRA.match(line) or CHAIN_END.match(line) or is_frame(below))
    return proofs >= 0.15 * len(lines) and fitting >= 0.6 * len(lines)
