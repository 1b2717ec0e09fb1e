"""A quiet bench: one simulated press, and a receiver that adds next to nothing."""

from dataclasses import replace

from fobprint_trainer import simulate as sim
from rigs.bench_meter import samples

ROOM = sim.make_session(0, temperature_c=20, battery_v=3.0)


def pressed(design, unit=0, session=ROOM, seed=0, **options):
    return sim.press(sim.make_fob(sim.DESIGNS[design], unit), session, seed, **options)


def steady():
    """One second of unkeyed carrier, which has no side lobes to hide a weak line."""
    return sim.send(sim.make_fob(sim.DESIGNS["hcs"], 0), ROOM, 0, sim.pin_trace([0, 1], [1, 0]))


def clean_receiver(rate_hz=250e3, **changes):
    """Tuned to the channel, and true to 0.1 ppm."""
    receiver = sim.make_receiver(
        0, rate_hz, 433.92e6, sample_format="cf32", noise_dbfs=-80, tcxo=True
    )
    return replace(receiver, **{"error_ppm": 0, "ppm_per_c": 0, "dc": 0j, "image": 0j} | changes)


def heard(sent, receiver=None, snr_db=75, **options):
    recording = sim.record(sent, receiver or clean_receiver(), snr_db, **options)
    return samples(recording.iq), recording.truth
