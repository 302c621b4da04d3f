"""Over a real sshd, started on loopback with throwaway keys."""

import os
import shlex
import shutil
import socket
import subprocess
import time

import pytest
from support import FIXTURES, PROFWALK
from terminal import Terminal

SSHD = shutil.which("sshd") or shutil.which("sshd", path="/usr/sbin")
PROFILE = FIXTURES / "pyinstrument-ascii-show-all.txt"
BROWSE = f"env LANG=C.UTF-8 {shlex.join(PROFWALK)}"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not SSHD or not shutil.which("ssh"), reason="no sshd: install openssh-server"),
]


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    if os.geteuid() == 0 and not os.path.isdir("/run/sshd"):
        pytest.skip("sshd needs /run/sshd when it runs as root")
    folder = tmp_path_factory.mktemp("ssh")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        f"SetEnv HOME={folder}\n"
    )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    options = [f"UserKnownHostsFile={folder}/known", "IdentitiesOnly=yes", "IdentityAgent=none", "BatchMode=yes"]
    command = ["ssh", "-F", "none", "-i", str(folder / "user"), "-p", str(port), *(f"-o{o}" for o in options)]
    with subprocess.Popen([SSHD, "-D", "-e", "-f", folder / "config"], stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(50):
                if not (login := subprocess.run([*command, "127.0.0.1", "true"], capture_output=True)).returncode:
                    break
                time.sleep(0.1)
            assert login.returncode == 0, login.stderr
            yield [*command, "127.0.0.1"]
        finally:
            server.terminate()


def find_the_hotspot(terminal):
    terminal.wait_for("%  checksum")
    terminal.send("/compr\r")
    terminal.wait_for("main › compress")
    terminal.send("q")
    return terminal.wait_for_exit()


def test_on_the_remote_machine(ssh):
    with Terminal([*ssh, "-t", f"{BROWSE} {PROFILE}"], 80, 24) as terminal:
        assert find_the_hotspot(terminal) == 0


def test_piped_from_the_remote_machine(ssh):
    with Terminal(["sh", "-c", f"{shlex.join(ssh)} cat {PROFILE} | {BROWSE}"], 80, 24) as terminal:
        assert find_the_hotspot(terminal) == 0


@pytest.mark.skipif(not shutil.which("tmux"), reason="no tmux")
def test_in_tmux_inside_ssh(ssh, tmp_path):
    tmux = f"tmux -u -f /dev/null -S {tmp_path}/tmux new {shlex.quote(f'{BROWSE} {PROFILE}')}"
    with Terminal([*ssh, "-t", tmux], 80, 24) as terminal:
        assert find_the_hotspot(terminal) == 0


def test_a_dropped_connection_ends_the_remote_process(ssh, tmp_path):
    with Terminal([*ssh, "-t", f"echo $$ > {tmp_path}/pid; exec {BROWSE} {PROFILE}"], 80, 24) as terminal:
        terminal.wait_for("? help")
    status = f"/proc/{(tmp_path / 'pid').read_text().strip()}/cmdline"

    def is_running():
        try:
            with open(status) as command:
                return bool(command.read())
        except OSError:
            return False

    for _ in range(200):
        time.sleep(0.05 * is_running())
    assert not is_running()
