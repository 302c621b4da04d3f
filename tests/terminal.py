"""Drives a program through a pty, and reads its screen as a terminal would. The benchmarks use it too."""

import fcntl
import os
import pty
import select
import signal
import struct
import termios
import time

import pyte


class _Screen(pyte.Screen):
    answer = None

    def write_process_input(self, data):
        if self.answer:
            self.answer(data.encode())

    def report_device_status(self, mode, **_):
        super().report_device_status(mode)

    def select_graphic_rendition(self, *attributes, **_):
        super().select_graphic_rendition(*attributes)


class Terminal:
    def __init__(self, command, columns=120, lines=40, env=None, cwd=None):
        self.screen = _Screen(columns, lines)
        self._stream = pyte.ByteStream(self.screen)
        self.output = bytearray()
        self.status = None
        environment = {**os.environ, "TERM": "xterm-256color", "LANG": "C.UTF-8", **(env or {})}
        environment.setdefault("PROFWALK_CACHE_MB", "0")  # also for a benchmark's script that is run by itself
        for name in {"COLUMNS", "LINES", "LC_ALL", "LC_CTYPE", "NO_COLOR", "TMUX"} - set(env or {}):
            environment.pop(name, None)
        self.started = time.perf_counter()
        self.pid, self.fd = pty.fork()
        if not self.pid:
            try:
                for name in ("HUP", "INT", "PIPE", "TSTP", "TTIN", "TTOU"):  # As at a login, whatever ran this.
                    signal.signal(getattr(signal, f"SIG{name}"), signal.SIG_DFL)
                fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
                os.chdir(cwd or ".")
                os.execvpe(str(command[0]), list(map(str, command)), environment)
            finally:
                os._exit(127)
        self.screen.answer = self.send

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.status is None:
            os.killpg(self.pid, signal.SIGKILL)
            self._reap(0)
        self.hang_up()

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def send(self, keys):
        os.write(self.fd, keys.encode() if isinstance(keys, str) else keys)

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def hang_up(self):
        if self.fd is not None:
            os.close(self.fd)
            self.fd = None

    def read(self, seconds):
        """What arrives first within `seconds`. `arrived` is when it did."""
        if self.fd is None or not select.select([self.fd], [], [], seconds)[0]:
            return b""
        self.arrived = time.perf_counter()
        try:
            data = os.read(self.fd, 1 << 20)
        except OSError:
            time.sleep(min(seconds, 0.01))
            return b""
        self.output += data
        self._stream.feed(data)
        return data

    def wait_for(self, wanted, seconds=30):
        """Read until the screen holds a text, or a function of its text is true. Returns when that was."""
        deadline = time.perf_counter() + seconds
        holds = wanted if callable(wanted) else lambda text: wanted in text
        self.arrived = time.perf_counter()
        while not holds(self.text):
            while not self.read(0.05):
                if time.perf_counter() > deadline:
                    raise TimeoutError(f"the screen never showed {wanted!r}:\n{self.text}")
        return self.arrived

    def wait_for_app(self):
        """The first screen comes before Textual, which asks for pastes to be marked once it reads keys."""
        self.wait_for(lambda _: b"\x1b[?2004h" in self.output)

    def settle(self, quiet=0.15):
        """Read until nothing has come for a while. Returns the number of bytes."""
        before = len(self.output)
        while self.read(quiet):
            pass
        return len(self.output) - before

    def press(self, keys, quiet=0.05, patience=3):
        """The bytes that the keys cause, and the seconds until the last of them."""
        before, start = len(self.output), time.perf_counter()
        self.send(keys)
        if not self.read(patience):
            return 0, 0.0
        self.settle(quiet)
        return len(self.output) - before, self.arrived - start

    def memory(self):
        """The most resident bytes so far."""
        with open(f"/proc/{self.pid}/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))

    def _reap(self, flags):
        pid, status = os.waitpid(self.pid, flags)
        if pid:
            self.status = os.waitstatus_to_exitcode(status)

    def wait_for_exit(self, seconds=15):
        deadline = time.perf_counter() + seconds
        while self.status is None:
            if not self.read(0.02):
                time.sleep(0.005)
            self._reap(os.WNOHANG)
            if time.perf_counter() > deadline:
                raise TimeoutError(f"the program did not end:\n{self.text}")
        self.settle(0.02)
        return self.status
