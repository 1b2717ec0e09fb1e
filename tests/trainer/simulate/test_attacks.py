from dataclasses import replace

import numpy as np
import pytest

from fobprint.errors import ConfigError
from fobprint_trainer import simulate as sim
from rigs import bench_meter as meter
from rigs.simulated_bench import clean_receiver, heard, pressed, steady


def gap_density(sent, receiver, snr_db):
    """The noise near the carrier in the silence between two frames, lines left out."""
    rate_hz, densities = receiver.sample_rate_hz, []
    for seed in range(4):
        signal, truth = heard(sent, receiver, snr_db, seed=seed, tail_s=0)
        hertz, density = meter.spectrum(
            signal[int(0.066 * rate_hz) : int(0.073 * rate_hz)], rate_hz
        )
        densities.append(density[abs(hertz - truth.carrier_hz + receiver.center_hz) < 50e3])
    return np.median(np.mean(densities, axis=0))


@pytest.mark.parametrize("attack", [sim.playback, sim.amplifying_relay])
@pytest.mark.parametrize(
    ("rate_hz", "snr_db", "rise_db"),
    [(250e3, 20, 0), (250e3, 45, 3), (250e3, 30, 10), (4e6, 35, 3)],
)
def test_the_gaps_rise_by_as_much_as_was_asked(attack, rate_hz, snr_db, rise_db):
    sent, receiver = pressed("ev1527", 2), sim.make_receiver(0, rate_hz)
    copy = attack(sent, 0, 0.8, gap_rise_db=rise_db)
    ratio = gap_density(copy, receiver, snr_db) / gap_density(sent, receiver, snr_db)
    assert meter.decibels(ratio) == pytest.approx(rise_db, abs=0.5)


@pytest.mark.parametrize("attack", [sim.playback, sim.amplifying_relay])
def test_better_equipment_adds_less_noise_and_less_error(attack):
    sent, receiver = pressed("ev1527", 2), clean_receiver()
    poor, fair, best = (gap_density(attack(sent, 0, q), receiver, 70) for q in (0, 0.5, 1))
    assert poor > 20 * fair > 400 * best
    errors_hz = [
        np.std([attack(sent, seed, q).carrier_hz - sent.carrier_hz for seed in range(30)])
        for q in (0, 1)
    ]
    assert errors_hz[0] > 2000
    assert errors_hz[1] < 50


def test_a_playback_leaks_its_oscillator_before_the_press_and_mirrors_the_signal():
    copy = sim.playback(steady(), 0, 1, gap_rise_db=0)
    sdr = replace(copy.repeater, lo_offset_hz=-30e3, leak=0.01, image=0.03, lead_s=0.01)
    signal, truth = heard(replace(copy, repeater=sdr), snr_db=120)
    offset_hz, level = truth.carrier_hz - 433.92e6, 10 ** (truth.level_dbfs / 20)
    before, early = (
        meter.line(x, offset_hz - 30e3, 250e3) for x in (signal[5200:7400], signal[:4800])
    )
    assert abs(before) / level == pytest.approx(0.01, rel=0.05)
    assert abs(early) / level < 1e-4
    hertz, density = meter.spectrum(signal, 250e3)
    wanted, mirrored = (density[abs(hertz - offset_hz + d) < 8e3].sum() for d in (0, 60e3))
    assert np.sqrt(mirrored / wanted) == pytest.approx(0.03, rel=0.1)


def test_a_playbacks_noise_ends_at_its_own_bandwidth():
    copy = sim.playback(pressed("burst"), 0, 0.5, gap_rise_db=20)
    signal, _ = heard(copy, clean_receiver(8e6), 40, lead_s=0.004, tail_s=0)
    hertz, density = meter.spectrum(signal[:30_000], 8e6)
    ratio = np.median(density[abs(hertz) < 0.8e6]) / np.median(density[abs(hertz) > 1.3e6])
    assert meter.decibels(ratio) == pytest.approx(20, abs=0.7)


def test_a_clean_playback_keeps_the_fobs_edges_and_a_driven_relay_flattens_its_level():
    sent = pressed("ev1527", 2)
    signal, copy = heard(sent)[0], heard(sim.playback(sent, 0, 1, gap_rise_db=0))[0]
    assert np.diff(meter.pulses(copy)) == pytest.approx(np.diff(meter.pulses(signal)), abs=0.2)
    relayed = heard(sim.amplifying_relay(sent, 0, 0, gap_rise_db=0))[0]
    plain, squeezed = (
        np.std([abs(half).mean() for half in meter.late_halves(x)]) for x in (signal, relayed)
    )
    assert squeezed < plain / 5


def timing_and_carrier(sent):
    signal = heard(sent, clean_receiver(500e3), 85)[0]
    edges = meter.pulses(signal)
    bits = (np.diff(edges)[:, 0] > 350).tolist()
    return bits, np.ptp(edges[:, 0]), meter.frequency_hz(meter.late_halves(signal), 500e3)


@pytest.mark.parametrize("quality", [0, 0.5, 1])
def test_a_clone_sends_the_same_code_and_copies_carrier_and_clock_only_on_request(quality):
    sent = pressed("ev1527", 3)
    bits, length, carrier_hz = timing_and_carrier(sent)
    plain = timing_and_carrier(sim.clone(sent, 1, quality))
    tuned = timing_and_carrier(sim.clone(sent, 1, quality, retuned=True, retimed=True))
    assert plain[0] == tuned[0] == bits
    assert abs(tuned[1] / length - 1) < 5e-5 < 5e-4 < abs(plain[1] / length - 1)
    assert abs(tuned[2] - carrier_hz) < 300 < 1000 < abs(plain[2] - carrier_hz)


def test_a_resending_relay_keeps_the_fobs_clock_and_loses_its_radio():
    sent = pressed("ev1527", 3)
    bits, length, carrier_hz = timing_and_carrier(sent)
    relayed = timing_and_carrier(sim.resending_relay(sent, 1, 0.6))
    assert relayed[0] == bits
    assert relayed[1] == pytest.approx(length, rel=1e-4)
    assert abs(relayed[2] - carrier_hz) > 1000


@pytest.mark.parametrize("attack", [sim.clone, sim.resending_relay])
@pytest.mark.parametrize("quality", [0, 0.5, 1])
def test_an_attack_on_an_fsk_fob_speaks_fsk_with_its_deviation(attack, quality):
    signal, truth = heard(attack(pressed("fsk"), 0, quality))
    tones = np.angle(signal[8001:20_000] * signal[8000:19_999].conj()) * 250e3 / 2 / np.pi
    assert np.diff(np.percentile(tones, [25, 75]))[0] / 2 == pytest.approx(30e3, rel=0.15)
    assert truth.attack == attack.__name__


def test_impossible_attacks_are_refused():
    sent = pressed("burst")
    with pytest.raises(ConfigError, match="quality"):
        sim.clone(sent, 0, 1.5)
    with pytest.raises(ConfigError, match="gap_rise_db"):
        sim.playback(sent, 0, gap_rise_db=-1)
    with pytest.raises(ConfigError, match="one playback"):
        sim.playback(sim.amplifying_relay(sent, 0), 0)
