"""`profwalk run`: record a program, and then show its profile."""

from argparse import REMAINDER, ArgumentParser, Namespace
from contextlib import suppress
from functools import partial

from ...errors import UsageError
from ...session.opening import Opening
from ..command import Command
from ..messages import say
from ..options import at_least
from ..recorded import add_recording_options, require_posix, takes_terminal, tell_saved, viewing
from ..screen import show
from . import summary


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    recorders = ("py-spy", "cprofile", "torch")
    add("--with", dest="recorder", choices=recorders, default="py-spy", help="default: py-spy, else cprofile")
    add("--nonblocking", action="store_true", help="py-spy: never pause the program; a few stacks come out wrong")
    add("--warmup", type=partial(at_least, 2), default=3, metavar="N", help="torch: steps to skip (3)")
    add("--active", type=partial(at_least, 1), default=5, metavar="N", help="torch: steps to record (5)")
    add_recording_options(parser)
    add("-m", dest="module", nargs=REMAINDER, help="a module to run, and its arguments")
    add("program", nargs=REMAINDER, metavar="COMMAND", help="a script or a command, and its arguments")


def _words(options: Namespace) -> list[str]:
    words: list[str] = options.program
    if options.module:  # argparse ends an option's words at a `--`.
        return ["-m", *options.module, *words]
    if words[:1] == ["--"]:
        words = words[1:]
    if not words:
        raise UsageError("name a command to record, as in: profwalk run job.py")
    return words


def run(options: Namespace) -> int:
    require_posix()
    from ....recording.command import executable, subject
    from ....recording.destination import OutputFiles
    from ....recording.program import ending
    from ....recording.running import Settings, record
    from ....recording.sampler import Sampling

    words = _words(options)
    destination = OutputFiles(options.output, subject(words), options.force)
    settings = Settings(
        options.recorder, Sampling(options.rate, not options.nonblocking), options.warmup, options.active
    )
    outcome = record(executable(words), options.environment, settings, destination, _say_if_heard)
    status = outcome.status if outcome.status >= 0 else 128 - outcome.status
    report = f"{subject(words)} {ending(outcome.status)}"
    _say_if_heard(report)
    if not destination.saved:
        for line in f"nothing was recorded: {outcome.why_empty}".removesuffix(": ").split("\n"):
            say(line)
        return status or 1
    tell_saved(destination.saved)
    if outcome.is_told_to_end:
        return status
    if takes_terminal(options):
        browsing = viewing(destination.saved, options)
        browsing.notices = [report, *outcome.notes] if status else outcome.notes
        show(Opening(browsing, is_for_browser=True), browsing)
    else:
        summary.COMMAND.run(viewing(destination.saved, options))
    return status


def _say_if_heard(message: str) -> None:
    """A terminal that has hung up must not cost the recording."""
    with suppress(OSError):
        say(message)


COMMAND = Command("[--] COMMAND...", "record a program, then browse", add_arguments, run)
