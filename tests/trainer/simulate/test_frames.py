import json
import subprocess

import numpy as np
import pytest

from fobprint.errors import ConfigError
from fobprint_trainer import simulate as sim
from rigs import bench_meter as meter
from rigs.simulated_bench import ROOM, heard, pressed


@pytest.fixture
def decode(need, tmp_path):
    def run(sent, decoder):
        path = tmp_path / "press_433.9M_250k.cu8"
        sim.record(sent, sim.make_receiver(0, sample_format="cu8"), 42).iq.tofile(path)
        command = [need("rtl_433"), "-c", "0", "-R", "0", "-X", decoder, "-F", "json", "-r", path]
        output = subprocess.run(command, capture_output=True, check=True).stdout
        return [code for line in output.splitlines() for code in json.loads(line)["codes"]]

    return run


EV1527 = "n=ev1527,m=OOK_PWM,s=350,l=1050,g=2000,r=15000,t=150,invert"


def test_rtl_433_decodes_the_ev1527_payload(decode):
    assert decode(pressed("ev1527", payload=0xC0FFEE), EV1527) == ["{25}c0ffee0"] * 3


def test_rtl_433_decodes_the_manchester_fsk_payload(decode):
    sent = pressed("fsk-pll", payload=0x1234_5678_9ABC_DEF0)
    codes = decode(sent, "n=car,m=FSK_PCM,s=250,l=250,r=3000")
    chips = "".join("10" if bit == "1" else "01" for bit in f"{0x1234_5678_9ABC_DEF0:064b}")
    assert len(codes) == 2
    assert all(chips in f"{int(code.split('}')[1], 16):b}" for code in codes)


def test_rtl_433_decodes_a_pin_trace_on_a_simulated_radio(decode):
    times_s, now_s = [], 12.5
    for bit in f"{0xA5C3F0:024b}0":
        times_s += [now_s, now_s + (1050e-6 if bit == "1" else 350e-6)]
        now_s += 1400e-6
    keying = sim.pin_trace([0, *times_s, 14.0], [0, *[1, 0] * 25, 0])
    sent = sim.send(sim.make_fob(sim.DESIGNS["ev1527"], 4), ROOM, 0, keying, clock_ppm=0)
    assert decode(sent, EV1527) == ["{25}a5c3f00"]
    assert sent.duration_s == pytest.approx(24 * 1400e-6 + 350e-6, abs=30e-6)


def test_an_fsk_pin_trace_keeps_its_low_tones_but_not_its_rests():
    keying = sim.pin_trace([0, 1, 1.001, 1.001, 1.002, 1.003], [0, 1, 1, 0, 1, 0], "fsk")
    assert keying.levels.tolist() == [1, -1, 1]
    assert keying.edges_s == pytest.approx([0, 0.001, 0.002, 0.003])


@pytest.mark.parametrize(
    ("times_s", "levels", "cause"),
    [
        ([0, 1], [1], "for each level"),
        ([0, np.nan], [1, 0], "finite"),
        ([1, 0], [1, 0], "backwards"),
        ([0, 1], [0, 0], "never"),
        ([], [], "never"),
    ],
)
def test_a_bad_pin_trace_is_refused(times_s, levels, cause):
    with pytest.raises(ConfigError, match=cause):
        sim.pin_trace(times_s, levels)


def long_pulses(sent):
    return (np.diff(meter.pulses(heard(sent)[0]))[:, 0] > 140).tolist()


def test_units_share_a_payload_and_the_counter_changes_only_the_hopping_part():
    first = long_pulses(pressed("hcs", hold_s=0))
    assert len(first) == 12 + 66
    assert first == long_pulses(pressed("hcs", unit=1, seed=1, hold_s=0))
    later = long_pulses(pressed("hcs", counter=1, hold_s=0))
    assert later[12:44] != first[12:44]
    assert later[44:] == first[44:]


@pytest.mark.parametrize("design", ["passive-ook", "passive-fsk"])
@pytest.mark.parametrize("duration_s", [0.003, 0.0034, 0.02])
def test_a_reply_lasts_as_long_as_asked(design, duration_s):
    signal, _ = heard(pressed(design, frame=sim.reply(duration_s)))
    assert np.ptp(meter.pulses(signal)) / 250e3 == pytest.approx(duration_s, rel=0.01)


def test_a_held_button_repeats_without_a_gap_that_would_end_the_press():
    edges_s = meter.pulses(heard(pressed("ev1527", hold_s=2))[0]).ravel() / 250e3
    assert np.ptp(edges_s) == pytest.approx(2, abs=0.08)
    assert np.diff(edges_s).max() < 0.02
