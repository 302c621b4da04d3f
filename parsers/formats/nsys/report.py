"""A `.nsys-rep`. Its body is undocumented, so the user's own `nsys` exports it."""

import atexit
import os
import select
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ....model import cancelling
from ....model.errors import ProfileError
from ....model.profile import Profile
from ...streams.stream import Stream
from . import converter
from .database import connect
from .export import profiles_in

_LONGEST_CAUSE = 300


def read(stream: Stream) -> list[Profile]:
    if not (nsys := shutil.which("nsys")):
        command = f"nsys export -t sqlite {shlex.quote(stream.path or 'FILE')}"
        raise ProfileError(
            f"this is an Nsight Systems report, and nsys is not on the PATH; run `{command}` where it is, "
            "and open the .sqlite file"
        )
    with _exported(nsys, stream) as path:
        connection, size = connect(str(path)), path.stat().st_size
    return profiles_in(connection, size, stream.keeps_events)


@contextmanager
def _exported(nsys: str, stream: Stream) -> Iterator[Path]:
    """Another process owns the folder, since this one may be a worker that is killed without notice."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", converter.__file__, nsys],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:

        def tell(line: bytes) -> None:
            assert process.stdin
            with suppress(BrokenPipeError, ValueError):
                process.stdin.write(line)

        def answer() -> str:
            assert process.stdout
            while not select.select([process.stdout], [], [], 0.1)[0]:
                cancelling.check()
            if not (line := process.stdout.readline()):
                raise ProfileError(f"{nsys} could not be run in a temporary folder")
            return os.fsdecode(line[:-1])

        def stop() -> None:
            tell(b"\n")
            process.wait()

        atexit.register(stop)  # The thread that reads is not waited for.
        try:
            folder = Path(answer())
            _place(stream, folder / converter.REPORT)
            tell(b"export\n")
            if int(answer()) or not (folder / converter.EXPORT).is_file():
                raise ProfileError(_failure(folder))
            yield folder / converter.EXPORT
        finally:
            stop()
            atexit.unregister(stop)


def _place(stream: Stream, report: Path) -> None:
    """nsys goes by a file's suffix, and may write beside it."""
    if stream.path:
        report.symlink_to(os.path.realpath(stream.path))
        stream.skip_all()
    else:
        with open(report, "wb") as file:
            file.writelines(stream)


def _failure(folder: Path) -> str:
    said = (folder / converter.LOG).read_text(errors="replace").replace(str(folder / converter.REPORT), "FILE")
    lines = [line for line in said.splitlines() if not line.startswith(("[", "Processing"))]
    cause = " ".join(" ".join(lines).split())[-_LONGEST_CAUSE:] or "it gave no reason"
    return f"nsys could not export this report, which may be cut off or from a newer nsys: {cause}"
