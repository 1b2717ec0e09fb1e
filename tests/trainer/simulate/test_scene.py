import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from fobprint.errors import ConfigError
from fobprint_trainer import simulate as sim
from rigs import bench_meter as meter
from rigs.simulated_bench import ROOM, clean_receiver, heard, pressed, steady


@pytest.mark.parametrize(
    ("design", "rate_hz", "shortest_s"),
    [("ev1527", 250e3, 350e-6), ("fsk", 2e6, 250e-6), ("burst", 20e6, 100e-6)],
)
def test_snr_is_on_power_over_the_noise_in_two_over_the_shortest_pulse(design, rate_hz, shortest_s):
    sent, margins = pressed(design), {"lead_s": 3e4 / rate_hz, "tail_s": 0.001}
    signal, truth = heard(sent, sim.make_receiver(1, rate_hz, noise_dbfs=-40), 40, **margins)
    strong = abs(heard(sent, clean_receiver(rate_hz), 95, **margins)[0])
    signal -= signal[:29_000].mean()
    noise = np.mean(abs(signal[:29_000]) ** 2)
    on_power = np.sum(abs(signal) ** 2 - noise) / np.sum(strong > strong.max() / 2.2)
    in_band = noise * 2 / shortest_s / rate_hz
    assert meter.decibels(noise) == pytest.approx(-40, abs=0.1)
    assert meter.decibels(on_power / in_band) == pytest.approx(40, abs=0.4)
    assert meter.decibels(on_power) == pytest.approx(truth.level_dbfs, abs=0.4)


def test_a_fast_receiver_hears_a_lower_carrier_and_a_longer_press():
    sent = pressed("hcs", hold_s=1)
    true, fast = (heard(sent, clean_receiver(error_ppm=ppm))[0] for ppm in (0, 20))
    carriers_hz = [meter.frequency_hz(meter.late_halves(x), 250e3) for x in (true, fast)]
    assert np.diff(carriers_hz)[0] / 433.92 == pytest.approx(-20, abs=0.1)
    stretch = np.ptp(meter.pulses(fast)) / np.ptp(meter.pulses(true))
    assert (stretch - 1) * 1e6 == pytest.approx(20, abs=1)


def test_a_plain_receiver_moves_with_temperature_and_a_tcxo_hardly_does():
    def shift_hz(seed, tcxo):
        receiver = sim.make_receiver(seed, tcxo=tcxo)
        arrivals = [sim.Arrival(pressed("hcs"), 0.01)]
        days = (ROOM, sim.make_session(0, 0))
        mild, cold = (sim.Scene(receiver, 1, arrivals, session=day).truths[0] for day in days)
        return abs(cold.carrier_hz - mild.carrier_hz)

    held, plain = (np.mean([shift_hz(seed, tcxo) for seed in range(20)]) for tcxo in (True, False))
    assert held < 150 < 1000 < plain


def test_dc_and_mirror_image_have_their_levels():
    receiver = clean_receiver(center_hz=433.87e6, dc=0.01 - 0.02j, image=0.01j)
    signal, _ = heard(steady(), receiver, 120)
    assert signal[:5000].mean() == pytest.approx(0.01 - 0.02j, abs=1e-4)
    hertz, density = meter.spectrum(signal, 250e3)
    wanted, mirrored = (density[abs(hertz - side) < 15e3].sum() for side in (50e3, -50e3))
    assert meter.decibels(mirrored / wanted) == pytest.approx(-40, abs=1)


def test_a_strong_press_clips_and_every_format_holds_the_same_signal():
    sent = pressed("fsk")
    cs8, cu8, cs16, cf32 = (
        sim.record(sent, sim.make_receiver(0, sample_format=name), 52).iq
        for name in ("cs8", "cu8", "cs16", "cf32")
    )
    assert [iq.dtype for iq in (cs8, cu8, cs16, cf32)] == ["i1", "u1", "<i2", "<f4"]
    assert np.isin(cs8[8000:20_000], (-128, 127)).any(axis=1).mean() > 0.75
    for iq in (cs8 / 128, (cu8 - 127.5) / 128, cs16 / 32768):
        assert abs(iq - cf32).max() < 0.01


def test_a_carrier_that_left_the_band_is_not_folded_back():
    signal, _ = heard(sim.retune(pressed("hcs"), 434.42e6), snr_db=60)
    assert meter.decibels(np.mean(abs(signal) ** 2)) == pytest.approx(-80, abs=0.2)


def test_the_same_seeds_give_the_same_samples_and_any_other_seed_does_not():
    def samples(unit=0, session=0, press=0, receiver=0, noise=0):
        sent = pressed("burst", unit, sim.make_session(session), press)
        return sim.record(sent, sim.make_receiver(receiver), seed=noise).iq.tobytes()

    assert samples() == samples(unit=np.int64(0))
    stages = ("unit", "session", "press", "receiver", "noise")
    assert len({samples(), *(samples(**{stage: 1}) for stage in stages)}) == 6


def test_a_scene_holds_each_press_where_its_truth_says_even_when_they_overlap():
    one, other = pressed("passive-fsk"), pressed("passive-fsk", 1)
    starts_s = (0.52, 0.1, 0.105, -0.005, 0.995)  # across two blocks, together, and cut
    arrivals = [sim.Arrival(other if s == 0.105 else one, s, 70) for s in starts_s]
    blocks = list(sim.Scene(clean_receiver(), 1.0, arrivals).blocks())
    assert [(b.index, len(b.iq)) for b in blocks] == [(0, 131_072), (131_072, 118_928)]
    power = meter.smooth(abs(meter.samples(np.concatenate([b.iq for b in blocks]))) ** 2, 25)
    edges_s = meter.crossings(power, 1e-4) / 250e3
    edges_s = edges_s[(edges_s < 0.104) | (edges_s > 0.111)]
    assert edges_s == pytest.approx([0.005, 0.1, 0.115, 0.52, 0.53, 0.995], abs=2e-4)
    assert power[26_300:27_400].mean() > 1.4 * power[25_100:26_200].mean()


@pytest.mark.parametrize("sample_format", ["cs8", "cu8"])
def test_stored_noise_is_like_fresh_noise_and_keeps_its_spurs(sample_format):
    receiver = sim.make_receiver(2, 20e6, sample_format=sample_format, interference=True)
    scene = sim.Scene(replace(receiver, bursts_per_s=0), 3600)
    zero = 127.5 * (sample_format == "cu8")
    stored, fresh = (
        meter.samples((np.concatenate([next(blocks).iq for _ in range(4)]) - zero) / 128)
        for blocks in (scene.blocks(), replace(scene, fresh_noise=True).blocks())
    )
    assert np.var(stored) == pytest.approx(np.var(fresh), rel=0.01)
    assert stored.mean() == pytest.approx(fresh.mean(), abs=3e-4)
    rail = stored.real - stored.real.mean()
    assert np.mean(rail**4) / np.var(rail) ** 2 == pytest.approx(3, abs=0.05)
    assert abs(np.corrcoef(rail[:131_072], rail[131_072:262_144])[0, 1]) < 0.06
    lines = [abs(np.fft.fft(x[: 52 * 10_007] - x.mean())) for x in (stored, fresh)]
    strongest = np.argsort(lines[1])[-3:]
    assert (lines[1][strongest] > 30 * np.median(lines[1])).all()
    assert lines[0][strongest] == pytest.approx(lines[1][strongest], rel=0.1)


def test_bursts_are_broadband_and_come_at_their_rate():
    receiver = replace(sim.make_receiver(0), bursts_per_s=10)
    signal = meter.samples(np.concatenate([b.iq for b in sim.Scene(receiver, 8).blocks()]))
    loud = np.mean(abs(signal.reshape(-1, 25)) ** 2, axis=1) > 3e-3
    assert 50 < np.sum(np.diff(np.flatnonzero(loud)) > 50) < 100
    _, density = meter.spectrum(signal.reshape(-1, 25)[loud].ravel(), 250e3, 16)
    assert density.max() < 1.5 * density.min()


def test_a_long_scene_streams_in_flat_memory():
    arrivals = [sim.Arrival(pressed("ev1527", seed=n), 10.0 * n) for n in range(3)]
    tracemalloc.start()
    count = sum(len(b.iq) for b in sim.Scene(sim.make_receiver(0, 20e6), 30, arrivals).blocks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 600_000_000
    assert peak < 40e6


@pytest.mark.parametrize("rate_hz", [0, 100e3, 30e6, float("nan")])
def test_a_rate_out_of_range_is_refused(rate_hz):
    with pytest.raises(ConfigError, match=r"250k to 25\.6M"):
        sim.make_receiver(0, rate_hz)
