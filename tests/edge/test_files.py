"""A file is replaced whole or not at all."""

import errno
import os
import stat

import pytest

from fobprint.files import write_atomically


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model").write_bytes(b"old")
    return tmp_path / "model"


def test_a_full_disk_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space") as caught:
        write_atomically(path, b"new")
    assert caught.value.filename == str(path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"old")


def test_a_replaced_file_keeps_its_mode_and_owner(path):
    owner = (os.getuid(), os.getgid()) if os.getuid() else (4321, 4321)
    os.chown(path, *owner)
    path.chmod(0o640)
    write_atomically(path, b"new")
    now = path.stat()
    assert (stat.S_IMODE(now.st_mode), now.st_uid, now.st_gid) == (0o640, *owner)


def test_a_link_stays_a_link(path):
    (link := path.with_name("current")).symlink_to(path)
    write_atomically(link, b"new")
    assert (link.is_symlink(), path.read_bytes()) == (True, b"new")


def test_a_special_file_is_not_replaced(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with pytest.raises(OSError, match="Not a regular file"):
        write_atomically(fifo, b"new")
    assert fifo.is_fifo()
