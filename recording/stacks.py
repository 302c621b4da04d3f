"""From py-spy's raw output to collapsed stacks in seconds."""

import os
import re
from collections import Counter
from collections.abc import Mapping

from ..model.exports import COLLAPSED_HEADER
from .own_frames import is_own

# A command line may hold anything, semicolons and line breaks included.
_PROCESS = r'process (\d+):"(.*?)";(?=process \d+:"|thread \()'
_SAMPLE = re.compile(rf"(?:{_PROCESS})+(thread \([^\n]*) (\d+)$", re.DOTALL | re.MULTILINE)
_BETWEEN_FRAMES = re.compile(r"(?<=\));")
_LONGEST_COMMAND = 80
# A helper that multiprocessing starts, which only waits for the program to end.
_BYSTANDER = "from multiprocessing.resource_tracker import main"


def read_stacks(raw: str) -> Counter[str]:
    """Samples by stack. A stack starts with its own process, which py-spy puts under all its ancestors."""
    counts: Counter[str] = Counter()
    for pid, command, stack, count in _SAMPLE.findall(raw):
        thread, _, frames = stack.partition(";")
        if frames and not is_own(frames) and _BYSTANDER not in command:
            names = [f'process {pid}:"{_short(command)}"', thread, *_BETWEEN_FRAMES.split(frames)]
            counts[";".join(name.replace(";", ":") for name in names)] += int(count)
    return counts


def pid_of(stack: str) -> int:
    return int(stack.removeprefix("process ").partition(":")[0])


def _short(command: str) -> str:
    if command.endswith("--multiprocessing-fork"):
        return "multiprocessing worker"
    program, _, arguments = command.partition(" ")
    return " ".join([os.path.basename(program), *arguments.split()])[:_LONGEST_COMMAND]


def rounds(counts: Counter[str]) -> int:
    """How often py-spy looked: a thread that was there throughout has a sample for each time."""
    by_thread: Counter[tuple[str, ...]] = Counter()
    for stack, count in counts.items():
        process, thread, _ = stack.split(";", 2)
        by_thread[process, thread.partition(":")[0]] += count
    return max(by_thread.values(), default=0)


def collapsed(counts: Mapping[str, float], rate: int, duration: float) -> bytes:
    """`duration` is the wall time that was recorded, in seconds."""
    stacks = [(stack.split(";", 2), count) for stack, count in counts.items()]
    # A thread has no name until `threading` is imported, and must not become two threads by that.
    named = {(process, thread.partition(":")[0]): thread for (process, thread, _), _ in stacks if ":" in thread}
    is_one_process = len({process for (process, _, _), _ in stacks}) == 1
    lines = [COLLAPSED_HEADER, "# unit: microseconds", "# lines: running", f"# duration: {duration:.6f}"]
    for (process, thread, frames), count in stacks:
        line = f"{named.get((process, thread), thread)};{frames} {round(count * 1_000_000 / rate)}"
        lines.append(line if is_one_process else f"{process};{line}")
    if not stacks:
        lines.append("[no samples] 0")
    return "".join(f"{line}\n" for line in lines).encode()
