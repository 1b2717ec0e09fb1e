"""What it costs to get samples: CPU time per second of 20 Msps, from a file, a pipe and a radio.

The radio is the stand-in libhackrf of the tests, whose own cost is included. It needs gcc.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from fobprint.sources.base import Overrides
from fobprint.sources.open import open_source

RATE_HZ = 20e6
SECONDS = 5
SETTINGS = Overrides(RATE_HZ, 433e6, "cs8")


def cpu_ms_per_s(spec: str) -> float:
    with open_source(spec, SETTINGS) as source:
        started_s, samples = time.process_time(), 0
        for block in source.blocks():
            samples += len(block.iq)
            if samples >= SECONDS * RATE_HZ:
                break
        return 1e3 * (time.process_time() - started_s) * RATE_HZ / samples


def bare_read_ms_per_s(path: Path) -> float:
    started_s = time.process_time()
    with path.open("rb", buffering=0) as file:
        while file.read(1 << 20):
            pass
    return 1e3 * (time.process_time() - started_s) / SECONDS


def main(folder: Path) -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from rigs.hackrf import HackRF

    path = folder / "noise.cs8"
    np.random.default_rng(0).integers(-4, 4, int(2 * SECONDS * RATE_HZ), np.int8).tofile(path)
    bare_ms = min(bare_read_ms_per_s(path) for _ in range(3))
    costs_ms = {"file": min(cpu_ms_per_s(str(path)) for _ in range(3))}
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as feeder:
        sys.stdin = feeder.stdout
        costs_ms["pipe"] = cpu_ms_per_s("-")
    radio = HackRF(folder)
    os.environ.update(radio.env)
    ctypes.CDLL(str(radio.libraries / "libhackrf.so.0"))
    costs_ms["hackrf"] = cpu_ms_per_s("hackrf")
    for name, cost_ms in costs_ms.items():
        print(f"{name:8}{cost_ms:6.1f} ms per second, {cost_ms / bare_ms:4.1f} times a bare read")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
