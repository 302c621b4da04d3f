"""`profwalk attach`: watch a running process."""

import signal
import threading
import time
from argparse import ArgumentParser, Namespace
from functools import partial

from ...session.feed import Feed
from ...session.opening import LiveOpening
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
    from ....recording.destination import OutputFiles
    from ....recording.errors import RecordingError
    from ....recording.live import Attachment, source_roots

    destination = OutputFiles(options.output, f"process-{options.pid}", options.force)
    options.source_root = [*options.source_root, *source_roots(options.pid)]
    attachment = Attachment(options.pid, options.rate)
    is_watched = not options.duration and takes_terminal(options)
    try:
        if is_watched:
            watching = viewing([], options)
            show(LiveOpening(watching, attachment), watching)
        else:
            _sample(attachment, options.duration or _SECONDS_UNWATCHED)
    finally:
        attachment.detach(destination)
        tell_saved(destination.saved)
    if not is_watched:
        if not destination.saved:
            raise RecordingError(f"py-spy took no sample of {attachment.title}")
        summary.COMMAND.run(viewing(destination.saved, options))
    return 0


def _sample(feed: Feed, seconds: int) -> None:
    """A signal only ends the waiting: as an exception, it could come as samples change hands and lose them."""
    deadline, ended = time.monotonic() + seconds, threading.Event()
    before = {number: signal.signal(number, lambda *_: ended.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    say(f"sampling {feed.title} for {seconds} s; Ctrl+C ends it sooner")
    while not (ended.is_set() or feed.has_ended) and time.monotonic() < deadline:
        feed.poll()
        time.sleep(0.02)
    for number, handler in before.items():
        signal.signal(number, handler)


COMMAND = Command("PID", "watch a running Python process", add_arguments, run)
