"""Measures the diagnosis of a device on a training trace that is built in memory.

Prints rows for the table of docs/performance.md.
"""

import argparse

from profwalk.analysis.trace.device.idle import idle_charges
from profwalk.analysis.trace.device.partition import partition
from profwalk.analysis.trace.device.verdict import verdicts
from profwalk.analysis.trace.device.waiting import waiting_charges
from ranges import cpu_seconds, training_events


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    events = training_events(parser.parse_args().events)
    assert events.paths  # Loading works these out.
    step = events.steps.window(len(events.steps) // 3)
    # In this order, each adds only what the ones before it have not worked out.
    work = {
        "The four parts": lambda: partition(events),
        "Idle time by code": lambda: idle_charges(events),
        "Waiting time by code": lambda: waiting_charges(events),
        "The verdict": lambda: verdicts(events),
        "All of these again, for one step": lambda: [
            each(events, step) for each in (partition, idle_charges, waiting_charges, verdicts)
        ],
    }
    print(f"| Of {len(events):,} events | CPU time |\n|---|---|")
    for name, run in work.items():
        print(f"| {name} | {cpu_seconds(run, tries=1) * 1000:,.0f} ms |", flush=True)


if __name__ == "__main__":
    main()
