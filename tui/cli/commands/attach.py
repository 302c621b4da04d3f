"""`profwalk attach`: watch a running process."""

import time
from argparse import ArgumentParser, Namespace
from functools import partial

from ...session.feed import Feed
from ...session.opening import LiveOpening
from ...signals import ending_cleanly, rescuing
from ..command import Command
from ..messages import say
from ..options import at_least
from ..recorded import add_recording_options, require_posix, takes_terminal, tell_saved, viewing
from ..screen import show
from . import summary

_SECONDS_UNWATCHED = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("pid", type=partial(at_least, 1), metavar="PID", help="a Python process, or its ancestor")
    meaning = f"print the summary after this long (without a terminal: {_SECONDS_UNWATCHED})"
    parser.add_argument("--duration", type=partial(at_least, 1), metavar="SECONDS", help=meaning)
    add_recording_options(parser)


def run(options: Namespace) -> int:
    require_posix()
    from ....recording.destination import OutputFiles, timed_name
    from ....recording.errors import RecordingError
    from ....recording.live import Attachment, inputs_of, source_roots

    name = timed_name(f"process-{options.pid}")
    destination = OutputFiles(options.output, name, options.force, inputs_of(options.pid))
    options.source_root = [*options.source_root, *source_roots(options.pid)]
    is_watched = not options.duration and takes_terminal(options)
    with ending_cleanly():
        attachment = Attachment(options.pid, options.rate, is_watched)
        try:
            if is_watched:
                watching = viewing([], options)
                with rescuing(partial(attachment.detach, destination)):
                    show(LiveOpening(watching, attachment), watching)
            else:
                _sample(attachment, options.duration or _SECONDS_UNWATCHED)
        finally:
            with ending_cleanly(lambda _: None, takes_ctrl_c=True):  # It is ending anyway.
                attachment.detach(destination)
            for failure in destination.failures:
                say(failure)
            tell_saved(destination.saved)
    if not destination.saved and destination.failures:
        return 1
    if not is_watched:
        if not destination.saved:
            raise RecordingError(f"py-spy took no sample of {attachment.title}")
        summary.COMMAND.run(viewing(destination.saved, options))
    return 0


def _sample(feed: Feed, seconds: int) -> None:
    """A signal only ends the waiting: as an exception, it could come as samples change hands and lose them."""
    deadline = time.monotonic() + seconds
    endings: list[int] = []
    with ending_cleanly(endings.append, takes_ctrl_c=True):
        say(f"sampling {feed.title} for {seconds} s; Ctrl+C ends it sooner")
        while not (endings or feed.has_ended) and time.monotonic() < deadline:
            feed.poll()
            time.sleep(0.02)


COMMAND = Command("PID", "watch a running Python process", add_arguments, run)
