"""`profwalk run`: record a program, and then show its profile."""

import os
import signal
import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ....analysis.errors import NotAvailableError
from ....analysis.frames.ownership import claim
from ....model.errors import HOW_TO_GET_MEMRAY
from ....parsers import ProfileError
from ....recording.command import executable, named_inputs, subject
from ....recording.destination import OutputFiles, timed_name
from ....recording.errors import RecordingError
from ....recording.series import Series
from ...errors import UsageError
from ...session.opening import Opening
from ..command import Command
from ..messages import say, silence
from ..options import at_least
from ..recorded import add_recording_options, require_posix, takes_terminal, tell_saved, viewing
from ..screen import show
from . import summary

if TYPE_CHECKING:
    from ....recording.running import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    recorders = ("py-spy", "cprofile", "torch", "memray")
    add("--with", dest="recorder", choices=recorders, default="py-spy", help="default: py-spy, else cprofile")
    add("--nonblocking", action="store_true", help="py-spy: never pause the program; a few stacks come out wrong")
    add("--warmup", type=partial(at_least, 2), default=3, metavar="N", help="torch: steps to skip (3)")
    add("--active", type=partial(at_least, 1), default=5, metavar="N", help="torch: steps to record (5)")
    add("--repeat", type=partial(at_least, 1), metavar="N", help="record N runs into the folder OUT, for diff")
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
    words = _words(options)
    claim(options.own)
    if options.recorder == "memray" and not find_spec("memray"):
        raise RecordingError(f"profwalk needs memray to read what it records: {HOW_TO_GET_MEMRAY}")
    if options.repeat:
        with Series(options.output, subject(words), options.force, named_inputs(words)) as series:
            return _repeat(words, series, options)
    destination = OutputFiles(options.output, timed_name(subject(words)), options.force, named_inputs(words))
    outcome = _record(words, destination, options)
    tell_saved(destination.saved)
    status = outcome.status if outcome.status >= 0 else 128 - outcome.status
    if not destination.saved:
        return status or 1
    if outcome.interruptions - {signal.SIGINT}:  # Nobody waits for a result.
        return status
    notices = [_ending(words, outcome), *outcome.notes] if status else outcome.notes
    is_shown = _show(destination.saved, notices, options)
    return status or int(not is_shown)


def _repeat(words: list[str], series: Series, options: Namespace) -> int:
    start_of_input = None
    with suppress(OSError):  # A pipe or a terminal cannot be read again.
        start_of_input = os.lseek(0, 0, os.SEEK_CUR)
    for number in range(1, options.repeat + 1):
        say(f"run {number} of {options.repeat}")
        if start_of_input is not None:
            os.lseek(0, start_of_input, os.SEEK_SET)
        destination = series.destination(number)
        outcome = _record(words, destination, options)
        if outcome.status or outcome.interruptions or not outcome.is_whole or not destination.saved:
            series.set_aside(destination)
            tell_saved(destination.saved)
            held = "only the earlier runs" if series.earlier else f"{number - 1} of {options.repeat} runs"
            say(f"stopped: {series.folder} holds {held}")
            status = outcome.status or -min(outcome.interruptions, default=0) or 1
            return status if status > 0 else 128 - status
        series.add(destination)
    tell_saved([series.folder])
    return int(not _show(series.saved, outcome.notes, options))


def _record(words: list[str], destination: OutputFiles, options: Namespace) -> "Outcome":
    # Imported only now, since Windows lacks some of the signals.
    from ....recording.running import Settings, record
    from ....recording.sampler import Sampling

    sampling = Sampling(options.rate, not options.nonblocking)
    settings = Settings(options.recorder, sampling, options.warmup, options.active)
    outcome = record(executable(words), options.environment, settings, destination, say)
    say(_ending(words, outcome))
    if not destination.saved:
        for line in f"nothing was recorded: {outcome.why_empty}".removesuffix(": ").split("\n"):
            say(line)
    return outcome


def _ending(words: list[str], outcome: "Outcome") -> str:
    from ....recording.program import ending

    return f"{subject(words)} {ending(outcome.status)}"


def _show(files: list[str], notices: list[str], options: Namespace) -> bool:
    """Returns whether that went well. It raises no error, which would take the place of the program's status."""
    shown = viewing(files, options)
    try:
        if takes_terminal(options):
            shown.notices = notices
            show(Opening(shown, is_for_browser=True), shown)
        else:
            summary.COMMAND.run(shown)
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        silence(sys.stdout)
    except (OSError, ProfileError, NotAvailableError) as error:
        say(f"the recording could not be shown: {error}")
        silence(sys.stdout)
        return False
    return True


COMMAND = Command("[--] COMMAND...", "record a program, then browse", add_arguments, run)
