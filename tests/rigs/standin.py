"""Radios without hardware: the real drivers, on stand-in builds of the libraries beneath them.

    radio = HackRF(tmp_path)                  # or RtlSdr
    radio.loop(noise)                         # before it starts; without this it sends a counter
    subprocess.Popen([...], env=radio.env)    # or radio.install(monkeypatch), for this process
    radio.play(press)                         # at any time
    radio.fault("stall")                      # "unplug", "busy", "overrun"; None mends it

Samples are in the radio's own format, and are played at whatever rate it is set to. A reader that
keeps the library's thread waiting loses samples, as it would on USB, so tests that must not lose
any on a loaded machine should use a low rate.
"""

import atexit
import ctypes
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

_DEBIAN_PYTHON = Path("/usr/lib/python3/dist-packages")
# pyrtlsdr asks this package for its library before it looks anywhere else.
_PYRTLSDRLIB = """\
import ctypes, pathlib
def load_librtlsdr():
    return ctypes.CDLL(str(pathlib.Path(__file__).with_name("librtlsdr.so.0")))
"""


@functools.cache
def _build(name):
    """A folder with the library, and with nothing of SoapySDR but its binding and one module."""
    folder = Path(tempfile.mkdtemp(prefix=f"fobprint-{name}-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    library, source = f"lib{name}.so.0", Path(__file__).with_name(f"{name}.c")
    flags = ["-O3", "-Wall", "-shared", "-fPIC", "-pthread", f"-Wl,-soname,{library}"]
    subprocess.run(["gcc", *flags, "-o", folder / library, source], check=True)
    (folder / "pyrtlsdrlib.py").write_text(_PYRTLSDRLIB)
    for part in [*_DEBIAN_PYTHON.glob("SoapySDR.py"), *_DEBIAN_PYTHON.glob("_SoapySDR*.so")]:
        (folder / part.name).symlink_to(part)
    (folder / "modules").mkdir()
    for module in Path("/usr/lib").glob("*/SoapySDR/modules*/*Support.so"):
        if name in module.name.lower():
            (folder / "modules" / module.name).symlink_to(module)
    return folder


class StandIn:
    name: str
    serial: str

    def __init__(self, folder):
        self.folder = Path(folder) / f"{self.name}-stand-in"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.libraries = _build(self.name)

    @property
    def env(self):
        """The whole environment for a process that is to find this radio."""
        python_path = [str(self.libraries), *filter(None, [os.environ.get("PYTHONPATH")])]
        return os.environ | {
            "FOBPRINT_STANDIN": str(self.folder),
            "LD_LIBRARY_PATH": str(self.libraries),
            "PYTHONPATH": os.pathsep.join(python_path),
            "SOAPY_SDR_ROOT": str(self.folder),
            "SOAPY_SDR_PLUGIN_PATH": str(self.libraries / "modules"),
        }

    def install(self, monkeypatch):
        """Let this process find the radio. SoapySDR needs a process of its own."""
        ctypes.CDLL(str(self.libraries / f"lib{self.name}.so.0"))  # later loads go by its soname
        monkeypatch.syspath_prepend(self.libraries)
        monkeypatch.setenv("FOBPRINT_STANDIN", str(self.folder))
        return self

    def loop(self, iq):
        self._write("loop", iq.tobytes())

    def play(self, iq):
        self._write("once", iq.tobytes())

    def fault(self, name):
        self._write("fault", (name or "").encode())

    @property
    def settings(self):
        """The last value of each setting that the library was given; `start_rx` once receiving."""
        log = self.folder / "log"
        lines = log.read_text().split() if log.exists() else []
        return {name: int(value) for name, value in (line.split("=") for line in lines)}

    def _write(self, name, content):
        (self.folder / "next").write_bytes(content)
        (self.folder / "next").replace(self.folder / name)


class CounterCheck:
    """Follows the counter through blocks, and compares its breaks with the gaps they declare."""

    def __init__(self):
        self.samples = self.gaps = self.breaks = self.unreported = self.missing = 0
        self._next = None

    def feed(self, block):
        words = np.frombuffer(block.iq.data, "<u4")
        skipped = 0 if self._next is None else int(words[0]) - self._next
        torn = int(words[-1]) - int(words[0]) != len(words) - 1
        self._next = int(words[-1]) + 1
        self.samples += len(block.iq)
        self.gaps += block.gap
        self.breaks += skipped != 0
        self.missing += 2 * skipped
        self.unreported += torn or (skipped != 0 and not block.gap)
