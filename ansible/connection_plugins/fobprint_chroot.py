"""Runs tasks inside a mounted root. ansible-core has no such connection of its own."""

import os
import shlex
import subprocess
from pathlib import Path

from ansible.errors import AnsibleError
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: fobprint_chroot
short_description: Run tasks in a mounted root
description: Each command has namespaces of its own, so it leaves no mount and no process behind.
options:
  root:
    description: Where the root is mounted.
    required: true
    vars:
      - name: fobprint_root
extends_documentation_fragment:
  - connection_pipelining
"""

# Under qemu, TFLite crashes on the host's cpuinfo and miscalculates on qemu's default processor.
_ENTER = """
root=$1 cpuinfo=$2
shift 2
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount -t tmpfs tmpfs "$root/run"
if [ -f "$root/etc/resolv.conf" ] && [ ! -L "$root/etc/resolv.conf" ] && [ -f /etc/resolv.conf ]
then mount --bind -o ro /etc/resolv.conf "$root/etc/resolv.conf"; fi
if [ -e "$root/usr/lib/aarch64-linux-gnu/libc.so.6" ] && [ "$(uname -m)" != aarch64 ]
then mount --bind "$cpuinfo" "$root/proc/cpuinfo"; fi
exec chroot "$root" "$@"
"""
_ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "LC_ALL": "C.UTF-8",
    "QEMU_CPU": "cortex-a72",
}


class Connection(ConnectionBase):
    transport = "fobprint_chroot"
    has_pipelining = True

    def _connect(self) -> "Connection":
        if os.geteuid():
            raise AnsibleError("preparing a root needs root: run this with sudo")
        self._connected = True
        return self

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, bytes, bytes]:
        super().exec_command(cmd, in_data=in_data, sudoable=sudoable)
        cpuinfo = Path(__file__).with_name("cortex-a72.cpuinfo")
        command = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", _ENTER, "sh"]
        command += [os.path.realpath(self.get_option("root")), str(cpuinfo), "/bin/sh", "-c", cmd]
        done = subprocess.run(command, input=in_data or b"", capture_output=True, env=_ENVIRONMENT)
        if done.returncode and b"Exec format error" in done.stderr:
            raise AnsibleError("this root is for another processor: install qemu-user-static")
        return done.returncode, done.stdout, done.stderr

    # Through a command, because a link in the root means something else from outside it.
    def put_file(self, in_path: str, out_path: str) -> None:
        self._transfer(f"cat >{shlex.quote(out_path)}", Path(in_path).read_bytes())

    def fetch_file(self, in_path: str, out_path: str) -> None:
        Path(out_path).write_bytes(self._transfer(f"cat {shlex.quote(in_path)}"))

    def _transfer(self, command: str, content: bytes | None = None) -> bytes:
        status, output, errors = self.exec_command(command, content)
        if status:
            raise AnsibleError(errors.decode(errors="replace"))
        return output

    def close(self) -> None:
        self._connected = False
