"""From py-spy's raw output to collapsed stacks in seconds."""

import os
import re
from collections import Counter

from ...parsers.formats.collapsed import OWN_HEADER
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
            program, _, arguments = command.partition(" ")
            label = " ".join([os.path.basename(program), *arguments.split()])[:_LONGEST_COMMAND]
            names = [f'process {pid}:"{label}"', thread, *_BETWEEN_FRAMES.split(frames)]
            counts[";".join(name.replace(";", ":") for name in names)] += int(count)
    return counts


def collapsed(counts: Counter[str], rate: int) -> bytes:
    lines = [OWN_HEADER, "# unit: microseconds", "# lines: running"]
    lines += [f"{stack} {count * 1_000_000 // rate}" for stack, count in counts.items()]
    return "".join(f"{line}\n" for line in lines).encode()
