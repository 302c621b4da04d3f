"""The command line's grammar. It imports nothing heavy, so --help is instant."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from functools import partial

from ... import __version__

COMMANDS = {
    "top": ("FILE...", "the flat table, by self cost"),
    "tree": ("FILE...", "the call tree"),
    "search": ("QUERY FILE...", "fuzzy search, best match first"),
    "callers": ("NAME FILE...", "who calls a function, and what it calls"),
    "summary": ("FILE...", "what was recorded, and what stands out"),
    "runs": ("FILE...", "a line for each run, with outliers marked"),
    "diff": ("BEFORE AFTER", "largest change first; FILE@K names one run"),
    "export": ("FILE...", "convert to JSON, collapsed stacks or speedscope"),
}
_EPILOG = "\n".join(
    [
        "printing commands (each has its own --help):",
        *(f"  {f'{name} {operands}':<24}{summary}" for name, (operands, summary) in COMMANDS.items()),
        "",
        "exit status: 0; 1 for unreadable input; 2 for wrong usage; 3 for a failed --fail-above",
    ]
)
_DEFAULTS: dict[str, object] = {
    "diff": False,
    "follow": False,
    "sort": None,
    "n": None,
    "format": "text",
    "source_root": [],
    "fail_above": None,
}


def _at_least(least: int, text: str) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ArgumentTypeError(f"needs a whole number from {least} up, not {text!r}")
    return int(text)


def _percent(text: str) -> float:
    try:
        if math.isfinite(value := float(text.removesuffix("%"))) and value >= 0:
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f"needs a percentage, such as 5, not {text!r}")


def _step(verb: str, name: str) -> tuple[str, str]:
    return verb, name


def _add_shared(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="a profile, a folder of them, or - for standard input")
    add("--demo", action="store_true", help="use the bundled profiles")
    add(
        "--run",
        type=lambda text: _at_least(1, text),
        metavar="K",
        help="only run K, from 1 (default: medians of all)",
    )
    add("--metric", help="host, device, memory, device-memory, calls, or another that the profile has")
    add("--group", choices=("function", "line", "shape", "file", "package"), help="what a row stands for")
    for verb, meaning in (
        ("focus", "keep only what runs under NAME"),
        ("drop", "leave out NAME and all under it"),
    ):
        add(
            f"--{verb}",
            dest="steps",
            action="append",
            default=[],
            type=partial(_step, verb),
            metavar="NAME",
            help=meaning,
        )
    add(
        "--fold",
        action="append",
        default=[],
        metavar="PATTERN",
        help="also fold frames whose name or file matches",
    )
    add("--no-fold", action="store_true", help="show plumbing frames")
    add("--input-format", metavar="FORMAT", help="read as this format, and do not detect it")
    add("--ascii", action="store_true", help="draw with ASCII only")
    add("--version", action="version", version=f"profwalk {__version__}")


def _browser_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "profwalk",
        usage="profwalk [options] FILE...\n       profwalk COMMAND [options] ...",
        description="Browse performance profiles in the terminal. The format is found from the content.",
        epilog=_EPILOG,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    _add_shared(parser)
    add = parser.add_argument
    add("--diff", action="store_true", help="compare two files: BEFORE AFTER")
    add("--follow", action="store_true", help="watch a growing log or a pipe for more reports")
    add("--source-root", action="append", default=[], metavar="FOLDER", help="another place to look for source")
    add("--no-mouse", action="store_true", help="leave text selection to the terminal")
    return parser


def _command_parser(command: str) -> ArgumentParser:
    operands, summary = COMMANDS[command]
    usage = f"profwalk {command} [options] {operands}"
    parser = ArgumentParser(
        f"profwalk {command}", usage, f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
    )
    add = parser.add_argument
    if command == "search":
        add("query", metavar="QUERY", help="every term must match a name or its location")
    if command == "callers":
        add("name", metavar="NAME", help="a function's name, or 'NAME FILE:LINE'")
    _add_shared(parser)
    if command == "export":
        add("--format", choices=("json", "collapsed", "speedscope"), default="json", help="default: json")
        add("-o", "--output", metavar="OUT", help="write to this file, whole or not at all")
        return parser
    add("--format", choices=("text", "json", "csv", "markdown"), default="text", help="default: text")
    add("-n", type=lambda text: _at_least(0, text), metavar="N", help="at most N rows; 0 for all")
    if command == "top":
        add("--sort", metavar="KEY", help="a value key, such as total, calls or self_device")
    if command == "tree":
        add("--depth", type=lambda text: _at_least(1, text), metavar="N", help="at most N levels")
        add(
            "--min-percent",
            type=_percent,
            metavar="P",
            help="leave out smaller nodes (default: 1 for text, else 0)",
        )
    if command == "runs":
        add("--follow", action="store_true", help="watch a growing log or a pipe, and print each new run")
    if command == "diff":
        add("--fail-above", type=_percent, metavar="PERCENT", help="exit 3 if the total grows by more than this")
    return parser


def parse(argv: Sequence[str], stdin_is_terminal: bool) -> Namespace:
    argv = list(argv)
    # Options may come before the command. Where a word is an option's value, it is no command.
    takes_value = {
        "--run",
        "--metric",
        "--group",
        "--focus",
        "--drop",
        "--fold",
        "--input-format",
        "--source-root",
        "--format",
        "-n",
    }
    first = next(
        (
            i
            for i, word in enumerate(argv)
            if not word.startswith("-") and (not i or argv[i - 1] not in takes_value)
        ),
        None,
    )
    command = (
        argv.pop(first) if first is not None and argv[first] in COMMANDS and "--" not in argv[:first] else None
    )
    parser = _command_parser(command) if command else _browser_parser()
    given = parser.parse_args(argv) if "--" in argv else parser.parse_intermixed_args(argv)
    options = Namespace(**{**_DEFAULTS, **vars(given)}, command=command)
    options.diff |= command == "diff"
    if options.demo and options.files:
        parser.error("--demo takes no FILE")
    if options.diff and len(options.files) != 2:
        parser.error("a comparison needs two files: BEFORE AFTER")
    if options.diff and options.follow:
        parser.error("--follow cannot be used with --diff")
    if not options.files and not options.demo:
        if stdin_is_terminal:
            parser.error("name a FILE, pipe one in, or try --demo")
        options.files = ["-"]
    if options.input_format:
        from ...parsers import FORMATS

        if options.input_format not in FORMATS:
            parser.error(f"unknown --input-format {options.input_format!r}; choose from {', '.join(FORMATS)}")
    return options
