"""Debian roots that stand in for Raspberry Pi OS, built once and kept in the user's cache.

A root has what Raspberry Pi OS Lite has of the things that matter here. What the roles install
waits in a repository inside it, so they really install it, on hosts with no outside network.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

INSTALLED = [
    *("systemd", "systemd-sysv", "dbus", "udev", "openssh-server", "sudo", "iproute2"),
    *("python3", "python3-venv", "python3-apt", "ca-certificates"),
]
OFFERED = ["libhackrf0", "mosquitto", "polkitd", "python3-soapysdr", "soapysdr-module-hackrf"]
_REPOSITORY = "srv/debs"


def root(suite="bookworm", architecture="amd64"):
    recipe = hashlib.sha256(repr((INSTALLED, OFFERED)).encode()).hexdigest()[:8]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fobprint-tests"
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = cache / f"{suite}-{architecture}-{recipe}"
    with (cache / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = cache / f"{folder.name}.part"
            shutil.rmtree(partial, ignore_errors=True)
            _build(suite, architecture, partial)
            partial.rename(folder)
    return folder


def emulation(architecture):
    """Shell that lets this mount namespace run the programs of such a root."""
    if architecture != "arm64" or os.uname().machine == "aarch64":
        return ":"
    table = "/proc/sys/fs/binfmt_misc"
    return (
        f"[ -e {table}/register ] || mount -t binfmt_misc none {table}; "
        f"[ -e {table}/qemu-aarch64 ] || cat /usr/lib/binfmt.d/qemu-aarch64.conf >{table}/register"
    )


def _build(suite, architecture, folder):
    download = "apt-get install -qq --download-only --no-install-recommends"
    command = [
        *("unshare", "--mount", "sh", "-ec", f'{emulation(architecture)}; exec "$@"', "sh"),
        *("nice", "mmdebstrap", "--mode=root", "--variant=apt", f"--arch={architecture}"),
        f"--include={','.join(INSTALLED)}",
        "--dpkgopt=force-unsafe-io",
        f'--customize-hook=mkdir -p "$1/{_REPOSITORY}/partial"',
        f'--customize-hook=chroot "$1" {download} -o Dir::Cache::archives=/{_REPOSITORY} '
        + " ".join(OFFERED),
        *(suite, folder),
    ]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    (folder / _REPOSITORY / "Packages").write_text(
        "\n".join(map(_index_entry, sorted((folder / _REPOSITORY).glob("*.deb"))))
    )
    (folder / "etc/apt/sources.list").write_text(f"deb [trusted=yes] file:/{_REPOSITORY} ./\n")
    (folder / "etc/resolv.conf").write_text("")


def _index_entry(package):
    content = package.read_bytes()
    return subprocess.check_output(["dpkg-deb", "--field", package], text=True) + (
        f"Filename: ./{package.name}\nSize: {len(content)}\n"
        f"SHA256: {hashlib.sha256(content).hexdigest()}\n"
    )
