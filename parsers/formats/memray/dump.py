"""Run as a script: prints a capture's allocations as JSON. It may crash on a damaged file."""

import json
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

# The header starts the file, or is the first literal of its LZ4 frame.
_VERSION = re.compile(rb"memray\0(.)", re.DOTALL)


def _file_version(path: str | Path) -> int | None:
    with open(path, "rb") as file:
        found = _VERSION.search(file.read(64))
    return found[1][0] if found else None


def _other_version(memray: Any, path: str) -> str | None:
    """memray reads only the file version that it writes, and tells which that is only by writing a capture."""
    with tempfile.TemporaryDirectory(prefix="profwalk-") as folder:
        with memray.Tracker(empty := Path(folder, "empty.bin")):
            pass
        own, found = _file_version(empty), _file_version(path)
    if own is None or found is None or own == found:
        return None
    return (
        f"it has file version {found}, from {'an older' if found < own else 'a newer'} memray. "
        "Install the one that recorded it beside profwalk: pip install memray==VERSION"
    )


def _history(reader: Any) -> dict[str, Any]:
    """memray's snapshots in milliseconds, and by stack between which of them its bytes were taken and freed."""
    snapshots = [(each.time, each.heap) for each in reader.get_memory_snapshots()]
    stacks = []
    for record in reader.get_temporal_allocation_records(merge_threads=True):
        lives = [
            (each.allocated_before_snapshot, each.deallocated_before_snapshot, each.n_bytes)
            for each in record.intervals
            if each.allocated_before_snapshot != each.deallocated_before_snapshot
        ]
        stacks += [(record.stack_trace(), lives)] if lives else []
    return {"snapshots": snapshots, "stacks": stacks}


def main(path: str) -> None:
    memray = import_module("memray")
    try:
        with memray.FileReader(path) as reader:
            facts = reader.metadata
            peak, end = (
                [
                    (record.stack_trace(), record.size, record.n_allocations)
                    for record in records(merge_threads=True)
                ]
                for records in (reader.get_high_watermark_allocation_records, reader.get_leaked_allocation_records)
            )
            is_aggregated = facts.file_format == memray.FileFormat.AGGREGATED_ALLOCATIONS
            history = None if is_aggregated else _history(reader)
    except (OSError, ValueError, LookupError, RuntimeError, OverflowError, MemoryError) as error:
        cause = _other_version(memray, path) or error
        json.dump({"error": f"memray {memray.__version__} cannot read this capture: {cause}"}, sys.stdout)
        return
    duration = (facts.end_time - facts.start_time).total_seconds()
    about = {"program": facts.command_line, "duration": duration, "has_native": facts.has_native_traces}
    about["allocations"] = None if is_aggregated else facts.total_allocations
    json.dump({"peak": peak, "end": end, "history": history, **about}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
