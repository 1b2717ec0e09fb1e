import random

import numpy as np
import pytest

from rigs.uno import XOSC_HZ, Uno

RATES = np.outer(np.arange(256, 512), 2 ** np.arange(16)).ravel() * XOSC_HZ / 2**28
DEVIATIONS = np.outer(np.arange(8, 16), 2 ** np.arange(8)).ravel() * XOSC_HZ / 2**17


def tunings(need, *settings):
    steps = ["set payload=00 repeats=1 interval_ms=200"]
    for words in settings:
        steps += [f"set {words}", "press", 3.0 if "=868" in words else 1.2]
    return Uno(need, "fsk").run(*steps).tunings


def test_the_registers_are_the_nearest_that_the_datasheets_formulas_allow(need):
    rng = random.Random(7)
    # The third and fourth round up into the next exponent.
    asked = [(433_920_000, 1000, 2000), (868_300_000, 20_000, 100_000)]
    asked += [(315_000_000, 3172, 25_000), (927_000_000, 12_690, 3100)]
    for low, high in [(301, 321), (433.2, 434.6), (903, 927)] * 5:
        freq_hz = round(rng.uniform(low, high) * 1e6)
        asked.append((freq_hz, rng.randint(1000, 20_000), rng.randint(2000, 100_000)))
    words = ["freq_hz={} rate_baud={} deviation_hz={}".format(*values) for values in asked]
    for (freq_hz, rate, deviation), got in zip(asked, tunings(need, *words), strict=True):
        assert abs(got.freq_hz - freq_hz) <= XOSC_HZ / 2**17
        assert got.rate_baud == RATES[np.abs(RATES - rate).argmin()]
        assert got.deviation_hz == DEVIATIONS[np.abs(DEVIATIONS - deviation).argmin()]


def test_the_registers_match_a_smartrf_studio_export(need):
    (got,) = tunings(need, "freq_hz=434000000 rate_baud=9993 deviation_hz=19043")
    assert got.registers[0x0D:0x10].hex() == "10b13b"
    assert (got.registers[0x10] & 15, got.registers[0x11], got.registers[0x15]) == (8, 0x93, 0x34)


def test_the_mode_is_2_fsk_from_the_data_pin_at_the_power_asked_for(need):
    low, high = tunings(need, "power_dbm=-10", "freq_hz=315000000 power_dbm=10")
    assert low.registers[0x08] >> 4 & 3 == 3  # PKT_FORMAT: asynchronous serial
    assert low.registers[0x12] & 0x7F == 0  # MOD_FORMAT 2-FSK, no Manchester, no sync word
    assert low.registers[0x18] >> 4 & 3 == 1  # FS_AUTOCAL: from idle to TX
    assert (low.registers[0x3E], high.registers[0x3E]) == (0x34, 0xC2)


def test_the_carrier_frames_each_press_and_the_chip_sleeps_between(need):
    trace = Uno(need, "fsk").run("set count=2", "send", 4.5)
    assert [event[1] for event in trace.radio] == ["sleep", *["tx", "idle", "sleep"] * 2]
    for press, on, off in zip(trace.presses, trace.radio[1::3], trace.radio[2::3], strict=True):
        assert 0.0008 < press[0] - on[0] < 0.002  # calibration takes 0.8 ms
        assert 0 < off[0] - press[-1] < 0.001


def test_a_reset_in_a_press_switches_the_carrier_off(need):
    trace = Uno(need, "fsk").run("press", 1.98, ("reset",), 0.05)
    assert "sent 1" not in trace.lines
    assert [event[1] for event in trace.radio] == ["sleep", "tx", "idle", "sleep"]


@pytest.mark.parametrize(
    ("radio", "cause"), [("absent", "check its wiring"), ("stuck", "does not start")]
)
def test_a_radio_that_fails_is_reported_and_ends_the_run(need, radio, cause):
    trace = Uno(need, "fsk", radio).run("set count=3", "send", 5.0, "status")
    (fault,) = [line for line in trace.lines if line.startswith("fault")]
    assert cause in fault
    assert trace.lines[-1].endswith("sent=0 pending=0")
    assert trace.presses == []
