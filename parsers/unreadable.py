"""What to say about input that is not a profile in a format that is read."""

import os
import re

from .registry import FORMATS

_UFTRACE = "make it readable with `uftrace graph -d FOLDER > graph.txt` or `uftrace dump --chrome > trace.json`"
_NSIGHT = (
    "profwalk does not read it. `nsys stats FILE` or `ncu --import FILE` prints it; for a file that profwalk "
    "opens, record with torch.profiler and call `export_chrome_trace`"
)
_OTHER_TOOLS = [
    (rb"PERFILE2|2ELIFREP|PERFFILE", "a perf.data file; make it readable with `perf script -i FILE > perf.txt`"),
    (rb"Ftrace!\0", f"part of a uftrace data folder; {_UFTRACE}"),
    (rb"NVIDIA Tegra Profiler Report|NVR\0|QDSTRM", f"an Nsight report; {_NSIGHT}"),
    (rb"SQLite format 3\0", f"an SQLite database, perhaps an Nsight export; {_NSIGHT}"),
    (
        rb"\x80[\x02-\x05]",
        "a pickle, which is never opened; for line_profiler, use `python -m line_profiler FILE > lines.txt`",
    ),
    (rb"MOJ[\x01-\x09]", "Austin's binary format; make it readable with `mojo2austin FILE stacks.txt`"),
    (rb"PK\x03\x04", "a zip archive; unpack it with `unzip FILE`"),
    (rb"\x28\xb5\x2f\xfd", "zstd data; read it with `zstd -dc FILE | profwalk`"),
    (rb"(?s:.{257})ustar[\0 ]", "a tar archive; unpack it with `tar xf FILE`"),
]
_LOOKS = [
    (rb"\x89PNG|\xff\xd8\xff|GIF8", "an image"),
    (rb"%PDF", "a PDF"),
    (rb"\x7fELF", "a program"),
    (rb'\s*\{\s*"(?:cells|metadata|nbformat)"', "a notebook"),
    (rb'\s*(?:\{\s*["}]|\[\s*[\[\]{"])', "JSON"),
    (rb"\s*(?:<\?xml|<svg)", "XML or SVG"),
    (rb"(?i)\s*<(?:!doctype|html)", "HTML"),
]
_CONTROL_BYTES = bytes([*range(7), *range(14, 27), *range(28, 32)])


def other_tool(head: bytes) -> str | None:
    return next((f"this is {advice}" for magic, advice in _OTHER_TOOLS if re.match(magic, head)), None)


def is_uftrace_folder(path: str) -> bool:
    return all(os.path.exists(os.path.join(path, name)) for name in ("info", "task.txt"))


def folder(path: str) -> str:
    return f"this is a uftrace data folder; {_UFTRACE}" if is_uftrace_folder(path) else "this is a folder"


def is_binary(head: bytes) -> bool:
    # A log that was truncated while open starts with a hole of zeros, and is still text.
    sample = head.lstrip(b"\0")[:65536]
    controls = len(sample) - len(sample.translate(None, _CONTROL_BYTES))
    return not sample or controls > 0.05 * len(sample)


def nothing_found(head: bytes, wanted: str | None = None) -> str:
    fallback = "binary data" if is_binary(head) else "ordinary text"
    look = next((name for magic, name in _LOOKS if re.match(magic, head)), fallback)
    if wanted:
        return f"no {wanted} report found: this looks like {look}"
    return f"no profile found: this looks like {look}. Formats read: {', '.join(FORMATS)}"
