import contextlib
import subprocess
import sys
import time

import pytest

from fobprint.errors import ConfigError
from fobprint.sinks.pins import Gpio, Pins
from rigs.broker import until
from rigs.gpio import Chip
from rigs.verdicts import verdict

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="gpiod is for Linux")


@pytest.fixture
def chip(tmp_path, monkeypatch):
    chip = Chip(tmp_path)
    monkeypatch.setenv("PYTHONPATH", chip.environment["PYTHONPATH"])
    return chip


def pins_of(chip, **settings):
    return contextlib.closing(Pins(Gpio(str(chip.path), accept_pin=5, reject_pin=6, **settings)))


@pytest.mark.parametrize("active_low", [False, True])
def test_each_outcome_pulses_its_own_pin(chip, active_low):
    off, on = int(active_low), int(not active_low)
    with pins_of(chip, pulse_s=0.1, active_low=active_low) as pins:
        assert chip.levels(5) == chip.levels(6) == [off]
        pins.signal(verdict("accept"), time.monotonic())
        until(lambda: chip.levels(5) == [off, on, off])
        assert chip.levels(6) == [off]
        pins.signal(verdict("reject"), time.monotonic())
        until(lambda: chip.levels(6) == [off, on, off])
    assert chip.trace(5)[2][0] - chip.trace(5)[1][0] >= 0.1


def test_repeats_late_accepts_and_other_traffic_move_no_pin(chip):
    with pins_of(chip) as pins:
        pins.signal(verdict("accept", repeat_of="earlier"), time.monotonic())
        pins.signal(verdict("accept"), time.monotonic() - 2.1)
        pins.signal(verdict("unsure"), time.monotonic())
        pins.signal(verdict("unrelated"), time.monotonic())
    assert set(chip.levels(5) + chip.levels(6)) == {0}


def test_a_stop_ends_a_pulse(chip):
    with pins_of(chip, pulse_s=60) as pins:
        pins.signal(verdict("accept"), time.monotonic())
    assert chip.levels(5) == [0, 1, 0]


def test_kill_9_ends_a_pulse(chip):
    script = f"""
import time, types
from fobprint.sinks.pins import Gpio, Pins
pins = Pins(Gpio({str(chip.path)!r}, accept_pin=5, pulse_s=60))
pins.signal(types.SimpleNamespace(verdict="accept", repeat_of=None), time.monotonic())
time.sleep(60)"""
    with subprocess.Popen([sys.executable, "-c", script]) as owner:
        try:
            until(lambda: chip.levels(5) == [0, 1])
        finally:
            owner.kill()
    until(lambda: chip.levels(5) == [0, 1, 0], 10)


def test_the_shutdown_pin_counts_only_once_it_has_been_open(chip):
    chip.ground(3)
    with pins_of(chip, shutdown_pin=3, shutdown_hold_s=0.05) as pins:
        time.sleep(0.3)
        assert not pins.shutdown_asked()
        chip.release(3)
        time.sleep(0.5)
        assert not pins.shutdown_asked()
        chip.ground(3)
        until(pins.shutdown_asked)


def test_the_real_library_names_a_missing_chip(tmp_path):
    with pytest.raises(ConfigError, match=r"pins \[5\] of .*nothing.*No such file"):
        Pins(Gpio(str(tmp_path / "nothing"), accept_pin=5))
