"""All that was sampled of a program, and the files that it is saved as. docs/recording.md describes them."""

from collections import Counter
from collections.abc import Container
from typing import Any

import msgspec
import numpy as np

from .. import __version__
from ..model.exports import COLLAPSED_HEADER, RECORDING_VERSION
from ..model.thread_states import STATE_LETTERS
from .destination import OutputFiles
from .observer import Observer
from .stacks import NO_STACK, StackTable, spelled
from .tracks import Stretches, ThreadTrack, coarsened, lengths

SUFFIX = ".speedscope.json.gz"
_MOST_SAMPLES = 100_000  # Beyond this, the order of samples is kept only roughly, so that the file stays small.


class SampledProgram:
    def __init__(self, rate: int, table: StackTable) -> None:
        self.table, self.rate = table, rate
        self.tracks: dict[tuple[int, str], ThreadTrack] = {}
        self.samples_taken = 0
        self._core_times = np.zeros(2)
        self.duration = 0.0  # of the wall clock
        self.was_running = False  # when the recording ended
        self.warnings: list[str] = []

    def add(self, observer: Observer, without: Container[int] = ()) -> None:
        """Observers of one thread come in the order of time. `without` are processes to leave out."""
        tracks = [track for (pid, _), track in observer.tracks.items() if pid not in without]
        if tracks:
            self.samples_taken += observer.samples_taken
            self._core_times += observer.core_times
        for track in tracks:
            if any(map(len, track.parts)):
                known = self.tracks.setdefault((track.label.pid, track.label.id), ThreadTrack(track.label))
                known.label, known.parts = track.label, known.parts + track.parts

    def save(self, destination: OutputFiles) -> None:
        destination.save(self.as_collapsed() if destination.wants(".collapsed") else self.as_speedscope(), SUFFIX)

    def as_collapsed(self) -> bytes:
        names = [spelled(frame).replace(";", ":") for frame in self.table.frames]
        stacks, has_processes = list(self.table.stacks), len({pid for pid, _ in self.tracks}) > 1
        lines = [COLLAPSED_HEADER, "# unit: microseconds", "# lines: running", f"# duration: {self.duration:.6f}"]
        for track in self.tracks.values():
            label, stretches, seconds = track.label, track.stretches, Counter[int]()
            roots = [f'process {label.pid}:"{label.command}"'] * has_processes
            roots.append(f"thread ({label.id})" + (f": {label.name}" if label.name else ""))
            root = ";".join(" ".join(each.replace(";", ":").split()) for each in roots)
            for stack, length in zip(stretches["stack"].tolist(), lengths(stretches).tolist(), strict=True):
                seconds[stack] += round(length * 1e6)
            lines += [f"{root};{';'.join(names[f] for f in stacks[each])} {n}" for each, n in seconds.items()]
        return "".join(f"{line}\n" for line in lines + ["[no samples] 0"] * (not self.tracks)).encode()

    def as_speedscope(self) -> bytes:
        tracks = sorted(self.tracks.values(), key=lambda track: (len(track.label.ancestors), track.label.pid))
        stretches, period = [track.stretches for track in tracks], 0.05
        origin = min((each["start"][0] for each in stretches), default=0.0)
        due = round(sum(lengths(each).sum() for each in stretches) * self.rate)
        while sum(map(len, stretches)) > _MOST_SAMPLES and period < self.duration / 20:
            stretches, period = [coarsened(each, period) for each in stretches], 2 * period
        facts = {"version": RECORDING_VERSION, "duration": round(self.duration, 6), "wasRunning": self.was_running}
        facts |= {"samplesTaken": self.samples_taken, "samplesDue": due}
        facts["queuedShare"] = round(float(self._core_times[1] / max(self._core_times.sum(), 1)), 3)
        stacks, pids = list(self.table.stacks), {pid for pid, _ in self.tracks}
        frames = [{"name": f.name, "file": f.file, "line": f.line or 0} for f in self.table.frames]
        return msgspec.json.encode(
            {
                "$schema": "https://www.speedscope.app/file-format-schema.json",
                "exporter": f"profwalk@{__version__}",
                "profwalkRecording": facts | {"warnings": self.warnings},
                "shared": {"frames": frames},
                "profiles": [_entry(*each, origin, stacks, pids) for each in zip(tracks, stretches, strict=True)],
            }
        )


def _entry(
    track: ThreadTrack, stretches: Stretches, origin: float, stacks: list[tuple[int, ...]], pids: set[int]
) -> dict[str, Any]:
    """speedscope lays samples end to end, so a gap before one becomes a sample with no stack."""
    times = np.stack([stretches["start"], stretches["end"]], axis=1).ravel()
    edges = np.maximum.accumulate(np.rint((times - origin) * 1e6).astype(np.int64))
    weights = np.diff(edges)
    stack, state = np.full(len(weights), NO_STACK), np.zeros(len(weights), np.int8)
    stack[::2], state[::2] = stretches["stack"], stretches["state"]
    label, kept = track.label, weights > 0
    is_main = label.id == str(label.pid) or label.name == "MainThread" or (not label.name and "x" in label.id)
    thread = {"pid": label.pid, "command": label.command, "id": label.id, "name": label.name, "tasks": track.tasks}
    thread["main"] = is_main and pids.isdisjoint(label.ancestors)
    thread["states"] = np.frombuffer(STATE_LETTERS, np.uint8)[state[kept]].tobytes().decode()
    return {
        "type": "sampled",
        "name": f"process {label.pid} thread {label.id} {label.name}".strip(),
        "unit": "microseconds",
        "startValue": int(edges[0]),
        "endValue": int(edges[-1]),
        "profwalkThread": thread,
        "weights": weights[kept].tolist(),
        "samples": [stacks[each] for each in stack[kept].tolist()],
    }
