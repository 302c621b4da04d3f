"""Why py-spy could not read a process, and what would let it."""

import os
import re
import sys
from pathlib import Path

from .injected.sitecustomize.start import YAMA_SETTING

_CAP_SYS_PTRACE = 1 << 19
_DENIED = re.compile(r"permission denied|not permitted|requires root", re.IGNORECASE)


def _read(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def _status(pid: int | str, field: str) -> str:
    found = re.search(rf"^{field}:\s*(\S+)", _read(f"/proc/{pid}/status"), re.MULTILINE)
    return found[1] if found else ""


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except PermissionError:
        pass
    except (ProcessLookupError, OverflowError):
        return False
    return _status(pid, "State") != "Z"


def _is_closed(pid: int) -> bool:
    """py-spy's own message hides this. The kernel guards the file as it guards ptrace."""
    try:
        os.close(os.open(f"/proc/{pid}/mem", os.O_RDONLY))
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _is_in_container() -> bool:
    marks = ("/.dockerenv", "/run/.containerenv")
    return any(map(os.path.exists, marks)) or "KUBERNETES_SERVICE_HOST" in os.environ


def refusal(pid: int, log: str) -> str:
    """The cause and the remedy, given what py-spy wrote."""
    if not is_running(pid):
        inside = (
            "; a container has ids of its own, so use the one that `ps` shows here" if _is_in_container() else ""
        )
        return f"there is no process {pid}{inside}"
    if _is_closed(pid) or _DENIED.search(log):
        return denial(
            is_other_users=_status(pid, "Uid") not in ("", str(os.geteuid())),
            may_trace_any=bool(int(_status("self", "CapEff") or "0", 16) & _CAP_SYS_PTRACE),
            yama=_read(YAMA_SETTING).strip(),
            in_container=_is_in_container(),
        )
    if version := re.search(r"Unsupported version of Python: (\S+)", log):
        return f"py-spy cannot read Python {version[1]}; a newer py-spy may"
    reasons = re.findall(rf"from process {pid}: (.*)", log) or re.findall(r"Error: (.*)", log)
    said = f" ({reasons[0].strip()})" if reasons else ""
    return f"py-spy found no CPython that it can read in process {pid} or its children{said}"


def denial(is_other_users: bool, may_trace_any: bool, yama: str, in_container: bool) -> str:
    """`yama` is the kernel's ptrace_scope, if it has one."""
    sudo = 'use `sudo env "PATH=$PATH" profwalk ...`'
    if sys.platform == "darwin":
        return f"macOS lets only root read another process, and no one its own Python: {sudo}"
    if yama == "3":
        return "ptrace is off until this machine restarts (kernel.yama.ptrace_scope is 3)"
    if may_trace_any:
        return "ptrace is denied even with CAP_SYS_PTRACE: check the seccomp, AppArmor or SELinux policy"
    if in_container:
        return (
            "this container does not permit ptrace: start it with --cap-add SYS_PTRACE (in Kubernetes, "
            "securityContext.capabilities.add) and be root in it, or attach from the host"
        )
    if is_other_users:
        return f"the process is another user's, so ptrace is not permitted: {sudo}"
    if yama in ("1", "2"):
        setting = "kernel.yama.ptrace_scope"
        return f"{setting} is {yama}, so ptrace is not permitted: {sudo}, or `sudo sysctl {setting}=0`"
    return f"ptrace is not permitted on the process, which is privileged or under a security policy: {sudo}"
