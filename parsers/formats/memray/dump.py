"""Run as a script: prints a capture's allocations as JSON. It may crash on a damaged file."""

import json
import sys
from importlib import import_module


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
    except (OSError, ValueError, LookupError, RuntimeError, OverflowError, MemoryError) as error:
        json.dump({"error": f"memray {memray.__version__} cannot read this capture: {error}"}, sys.stdout)
        return
    duration = (facts.end_time - facts.start_time).total_seconds()
    about = {"program": facts.command_line, "duration": duration, "has_native": facts.has_native_traces}
    is_aggregated = facts.file_format == memray.FileFormat.AGGREGATED_ALLOCATIONS
    about["allocations"] = None if is_aggregated else facts.total_allocations
    json.dump({"peak": peak, "end": end, **about}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
