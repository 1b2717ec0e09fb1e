"""The real sketches on a simulated Uno (uno.c), run from a script or behind a pty."""

import os
import subprocess
import tempfile
import time
import tty
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from fobprint_trainer import firmware_tools as tools
from rigs.checkout import run

CLOCK_HZ = 16e6
XOSC_HZ = 26e6
BOOTLOADERS = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders")


class Trace:
    """What the board did: its serial lines, its presses and its radio's changes of state."""

    def __init__(self, log):
        events = {"pin": [], "serial": [], "radio": [], "plugged": []}
        for line in log.split("\n")[:-1]:
            cycle, kind, *rest = line.split()
            events[kind].append((int(cycle) / CLOCK_HZ, *rest))
        self.lines = bytes(int(byte) for _, byte in events["serial"]).decode("latin-1").splitlines()
        self.radio = events["radio"]
        edges_s = np.array([time_s for time_s, _ in events["pin"]])
        pauses = np.flatnonzero(np.diff(edges_s) > 0.05) + 1
        # Each press is the times of its edges on D9, the first one rising.
        self.presses = np.split(edges_s, pauses) if edges_s.size else []

    @property
    def tunings(self):
        """The CC1101's registers at each start of TX, and what the datasheet makes of them."""
        registers = [bytes.fromhex(event[2]) for event in self.radio if event[1] == "tx"]
        return [
            SimpleNamespace(
                registers=r,
                freq_hz=XOSC_HZ / 2**16 * int.from_bytes(r[0x0D:0x10]),
                rate_baud=XOSC_HZ / 2**28 * (256 + r[0x11]) * 2 ** (r[0x10] & 15),
                deviation_hz=XOSC_HZ / 2**17 * (8 + (r[0x15] & 7)) * 2 ** (r[0x15] >> 4 & 7),
            )
            for r in registers
        ]


@cache
def _workshop():
    return tempfile.TemporaryDirectory(prefix="uno-")


@cache
def _simulator(gcc):
    program = Path(_workshop().name, "uno")
    run(gcc, "-O2", Path(__file__).with_suffix(".c"), "-o", program, "-lsimavr")
    return program


@cache
def _image(sketch):
    image, warnings = tools.build(sketch, tools.TARGETS["uno"], Path(_workshop().name))
    assert warnings == []
    return image


def bootloader(need, board):
    """The hex file of what a new board holds."""
    if board == "nano-old":
        return BOOTLOADERS / "atmega/ATmegaBOOT_168_atmega328.hex"
    # Debian's build of Optiboot runs past the end of the flash, so give it a larger boot section.
    elf, image = Path(_workshop().name, "optiboot.elf"), Path(_workshop().name, "optiboot.hex")
    flags = """-Os -mmcu=atmega328p -DF_CPU=16000000L -DBAUD_RATE=115200 -DLED_START_FLASHES=0
        -nostartfiles -nostdlib -Wl,--section-start=.text=0x7c00,--section-start=.version=0x7ffe"""
    run(need("avr-gcc"), *flags.split(), BOOTLOADERS / "optiboot/optiboot.c", "-o", elf)
    run("avr-objcopy", "-j.text", "-Oihex", "--set-start=0", elf, image)
    return image


class Uno:
    """`program` is `ook`, `fsk`, or the path of a hex file."""

    def __init__(self, need, program, radio="cc1101"):
        need("arduino-builder")
        image = _image(program) if program in tools.SKETCHES else program
        self._command = [_simulator(need("gcc")), image, radio]

    def run(self, *steps):
        """Each step is a line to type, raw bytes, seconds to wait, ("button", 1) or ("reset",)."""
        script, time_ms = "", 50.0
        for step in (*steps, ("end",)):
            if isinstance(step, str):
                step = f"{step}\n".encode()
            if isinstance(step, bytes):
                script += f"{time_ms} type {step.hex()}\n"
                time_ms += 40 + 0.2 * len(step)
            elif isinstance(step, tuple):
                script += f"{time_ms} {step[0]} {step[1] if step[1:] else '-'}\n"
            else:
                time_ms += 1000 * step
        result = subprocess.run(
            self._command, input=script, capture_output=True, text=True, check=True, timeout=120
        )
        return Trace(result.stdout)

    @contextmanager
    def plugged(self, speed=10, resets=True):
        """Gives `.port`, `.trace()` and `.unplug()`. With `resets`, opening the port resets it."""
        master, slave = os.openpty()
        tty.setraw(slave)
        port = os.ttyname(slave)
        with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as out:
            log = Path(out.name)
            watched = port if resets else Path(folder, "nothing")
            command = [*self._command, str(master), watched, str(speed)]
            process = subprocess.Popen(command, stdout=out, pass_fds=[master])
            os.close(master)
            try:
                while "plugged" not in log.read_text():
                    assert process.poll() is None
                    time.sleep(0.01)
                yield SimpleNamespace(
                    port=port, trace=lambda: Trace(log.read_text()), unplug=process.kill
                )
            finally:
                process.kill()
                process.wait()
                os.close(slave)
