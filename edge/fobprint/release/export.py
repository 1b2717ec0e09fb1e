"""One archive of the model and of the recordings that the controller lacks."""

import contextlib
import os
import pwd
import zipfile
from collections.abc import Iterable
from pathlib import Path

from fobprint.release.store import MODEL, Store

STATE = Path("/var/lib/fobprint")
_KINDS = ("captures", "rejects")


def export(store: Store, user: str, held: Iterable[str]) -> None:
    """It reads as `user`, so that a link in that user's folder gives nothing away."""
    path, account = store.home / "export.zip", pwd.getpwnam(user)
    path.unlink(missing_ok=True)
    path.touch(0o600)
    with path.open("wb") as file:
        # So that it can go by SFTP: what only root can read, Ansible passes through memory.
        os.fchown(file.fileno(), int(os.environ.get("SUDO_UID", 0)), 0)
        os.setgroups([])
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)
        os.nice(10)
        found = {str(p.relative_to(STATE)) for k in _KINDS for p in (STATE / k).rglob("*.sigmf-*")}
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.write(store.home / "current" / MODEL, MODEL)
            for name in sorted(found.difference(held)):
                with contextlib.suppress(FileNotFoundError):  # old rejects make room for new ones
                    archive.write(STATE / name, name, compresslevel=1)
