"""The command line's grammar: the browser's options, and a sub-parser for each command."""

from argparse import REMAINDER, Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from textwrap import fill
from typing import Any

from ... import __version__
from ...analysis.metrics import amount
from ...parsers import FORMATS
from ...parsers.cache.folder import CacheFolder, cache_path
from . import browse, commands
from .messages import say
from .options import DEFAULTS

_STATUSES = "exit status: 0; 1 for unreadable input; 2 for wrong usage; 3 for a failed --fail-above"
_PATHS = ("FILE", "FOLDER", "OUT")


class _Parser(ArgumentParser):
    """Keeps its arguments, so that which of them take a value is known from their definitions."""

    def __init__(self, **settings: Any) -> None:
        self.arguments: list[Action] = []
        super().__init__(allow_abbrev=False, **settings)
        self.add_argument("--version", action="version", version=f"profwalk {__version__}")

    def add_argument(self, *names: Any, **settings: Any) -> Action:
        self.arguments.append(super().add_argument(*names, **settings))
        return self.arguments[-1]

    def takes_value(self, word: str) -> bool:
        return any(word in argument.option_strings and argument.nargs != 0 for argument in self.arguments)

    def parse_all(self, words: Sequence[str]) -> Namespace:
        if "--" in words or any(argument.nargs == REMAINDER for argument in self.arguments):
            return self.parse_args(words)
        return self.parse_intermixed_args(words)


class _BrowserParser(_Parser):
    def __init__(self) -> None:
        super().__init__(
            prog="profwalk",
            usage="profwalk [options] FILE...\n       profwalk COMMAND [options] ...",
            description="Browse performance profiles in the terminal. The format is found from the content.",
            formatter_class=RawDescriptionHelpFormatter,
        )
        browse.add_arguments(self)
        self.add_argument("--completion", choices=("bash", "zsh", "tcsh"), help="print a completion script")
        self.add_argument("--skill", action="store_true", help="print SKILL.md, for coding agents")
        self.add_argument("--clear-cache", action="store_true", help="empty the cache of slow files")
        self.set_defaults(command=None, execute=browse.run)

    def format_help(self) -> str:
        listed = ((name, commands.named(name)) for name in commands.names())
        lines = [f"  {f'{name} {command.operands}':<24}{command.summary}" for name, command in listed]
        formats = fill(f"formats: {', '.join(FORMATS)}", 79, subsequent_indent="  ", break_on_hyphens=False)
        self.epilog = "\n".join(["commands (each has its own --help):", *lines, "", formats, "", _STATUSES])
        return super().format_help()


def _sub_parsers(root: _Parser, names: Sequence[str]) -> list[_Parser]:
    choices = root.add_subparsers(prog="profwalk", parser_class=_Parser, metavar="COMMAND")
    parsers = []
    for name in names:
        command = commands.named(name)
        usage = f"profwalk {name} [options] {command.operands}"
        description = f"{command.summary[0].upper()}{command.summary[1:]}."
        parsers.append(choices.add_parser(name, usage=usage, description=description, help=command.summary))
        parsers[-1].set_defaults(command=name, execute=command.run)
        command.add_arguments(parsers[-1])
    return parsers


def _operands(words: Sequence[str], *parsers: _Parser) -> list[str]:
    """The words that are neither an option nor its value."""
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if not word.startswith("-") and not any(parser.takes_value(before) for parser in parsers)
    ]


def _choose_parser(words: list[str]) -> tuple[_Parser, list[str]]:
    """Options may come before the command, and between files, which argparse's own dispatch does not allow."""
    browser, names = _BrowserParser(), commands.names()
    before_files = words[: words.index("--")] if "--" in words else words
    candidates = [name for name in names if name in before_files]
    parsers = dict(zip(candidates, _sub_parsers(_Parser(), candidates), strict=True))
    for index, word in enumerate(before_files):
        if word in parsers and _operands(words[: index + 1], browser, *parsers.values()) == [word]:
            return parsers[word], words[:index] + words[index + 1 :]
    return browser, words


def completion_script(shell: str) -> str:
    import shtab

    root = _Parser(prog="profwalk", add_help=False)
    parsers = _sub_parsers(root, commands.names())
    browse.add_arguments(root)
    for parser in (root, *parsers):
        for argument in parser.arguments:
            if argument.metavar in _PATHS:
                vars(argument)["complete"] = shtab.FILE
    script = str(shtab.complete(root, shell))
    # A file may stand where a command does.
    return f"{script}\ncomplete -o default -F _shtab_profwalk profwalk" if shell == "bash" else script


def parse(argv: Sequence[str], stdin_is_terminal: bool) -> Namespace:
    """The options, with `execute`, which runs the command that they are for."""
    parser, words = _choose_parser(list(argv))
    options = Namespace(**(DEFAULTS | vars(parser.parse_all(words))))
    if shell := vars(options).get("completion"):
        print(completion_script(shell))
        parser.exit()
    if vars(options).get("skill"):
        from importlib.resources import files

        print(files("profwalk.tui").joinpath("skills/profwalk/SKILL.md").read_text("utf-8"), end="")
        parser.exit()
    if vars(options).get("clear_cache"):
        if options.files or options.demo:
            parser.error("--clear-cache takes no FILE")
        options.execute = _clear_cache
        return options
    if "files" in options:
        _check_files(parser, options, stdin_is_terminal)
    return options


def _clear_cache(_: Namespace) -> int:
    if path := cache_path():
        say(f"removed {amount(CacheFolder(path).clear(), 'bytes')} from {path}")
    return 0


def _check_files(parser: ArgumentParser, options: Namespace, stdin_is_terminal: bool) -> None:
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
