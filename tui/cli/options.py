"""Options that several commands share."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError
from functools import partial

from ...analysis.memory.moments import NAMED_MOMENTS, Moment
from ...analysis.trace.periods import Period
from ...analysis.views.groups import GROUPINGS
from ...parsers import FORMATS

# What a command that lacks one of these options is taken to have.
DEFAULTS: dict[str, object] = {
    "diff": False,
    "follow": False,
    "sort": None,
    "n": None,
    "format": "text",
    "source_root": [],
    "fail_above": None,
    "ascii": False,
}
_NANOSECONDS_IN = {"ns": 1, "us": 1e3, "µs": 1e3, "ms": 1e6, "s": 1e9, "min": 60e9}
_TIME = re.compile(r"(\d{1,18}(?:\.\d*)?|\.\d+) ?(ns|us|µs|ms|s|min)?")


def at_least(least: int, text: str) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ArgumentTypeError(f"needs a whole number from {least} up, not {text!r}")
    return int(text)


def percent(text: str) -> float:
    try:
        if math.isfinite(value := float(text.removesuffix("%"))) and value >= 0:
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f"needs a percentage, such as 5, not {text!r}")


def _nanoseconds(text: str) -> int:
    found = _TIME.fullmatch(text.strip())
    if not found or not (found[2] or float(found[1]) == 0):
        raise ArgumentTypeError(
            f"needs times with a unit (ns, us, ms, s or min), such as 120ms:1.5s, not {text!r}"
        )
    return round(float(found[1]) * _NANOSECONDS_IN[found[2] or "s"])


def _range(text: str) -> Period:
    first, colon, last = text.partition(":")
    if not colon:
        raise ArgumentTypeError(f"needs FROM:TO, such as 120ms:1.5s, not {text!r}")
    period = Period(start=_nanoseconds(first or "0"), end=_nanoseconds(last) if last else None)
    if period.end is not None and period.end <= period.start:
        raise ArgumentTypeError(f"{text!r} ends before it starts")
    return period


def _moment(text: str) -> Moment:
    if text in NAMED_MOMENTS:
        return Moment(text)
    try:
        return Moment(time=_nanoseconds(text))
    except ArgumentTypeError:
        raise ArgumentTypeError(f"needs {', '.join(NAMED_MOMENTS)} or a time such as 1.5s, not {text!r}") from None


def _transform(verb: str, name: str) -> tuple[str, str]:
    return verb, name


def _input_format(name: str) -> str:
    if name not in FORMATS:
        raise ArgumentTypeError(f"unknown format {name!r}; choose from {', '.join(FORMATS)}")
    return name


def add_profile_options(parser: ArgumentParser) -> None:
    """Which profiles to read, and how to count them."""
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="a profile, a folder of them, or - for standard input")
    add("--demo", action="store_true", help="use the bundled profiles")
    add("--run", type=partial(at_least, 1), metavar="K", help="only run K, from 1 (default: all together)")
    add("--metric", help="host, device, idle, memory, device-memory, calls, or another that the profile has")
    add("--group", choices=GROUPINGS, help="what a row stands for")
    add("--step", type=partial(at_least, 0), metavar="N", help="only step N of a trace")
    add("--range", type=_range, metavar="FROM:TO", help="only this stretch of a trace, such as 120ms:1.5s")
    add(
        "--at", type=_moment, metavar="MOMENT", help="the memory live at: peak (default), start, end, oom, or 1.5s"
    )
    add("--steps-by", metavar="NAME", help="take each call of this function or annotation for a step")
    transform = partial(add, dest="transforms", action="append", default=[], metavar="NAME")
    transform("--focus", type=partial(_transform, "focus"), help="keep only what runs under NAME")
    transform("--drop", type=partial(_transform, "drop"), help="leave out NAME and all under it")
    add(
        "--fold",
        action="append",
        default=[],
        metavar="PATTERN",
        help="also hide frames whose name or file matches",
    )
    add_own(parser)
    add("--mine", action="store_true", help="charge the time in libraries to your own functions")
    add(
        "--combine",
        choices=("median", "sum"),
        help="how several runs are pooled (default: median, or sum if they are unlike)",
    )
    add("--sleepers", action="store_true", help="also count the threads that only sleep")
    add("--no-fold", action="store_true", help="show the hidden frames")
    add("--input-format", type=_input_format, metavar="FORMAT", help="read as this format, and do not detect it")
    add("--no-cache", action="store_true", help="neither use nor add to the cache of slow files")
    add("--ascii", action="store_true", help="draw with ASCII only")


def add_printing_options(parser: ArgumentParser) -> None:
    add_profile_options(parser)
    add = parser.add_argument
    add("--format", choices=("text", "json", "csv", "markdown"), default="text", help="default: text")
    add("-n", type=partial(at_least, 0), metavar="N", help="at most N rows; 0 for all")


def add_own(parser: ArgumentParser) -> None:
    meaning = "take this installed package for your own code"
    parser.add_argument("--own", action="append", default=[], metavar="PACKAGE", help=meaning)


def add_source_root(parser: ArgumentParser) -> None:
    meaning = "another place to look for source"
    parser.add_argument("--source-root", action="append", default=[], metavar="FOLDER", help=meaning)
