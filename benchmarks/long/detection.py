"""The simulated figures of docs/detection.md: how weak a press is found, and what noise gives."""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from fobprint.dsp.finder import find_presses
from fobprint_trainer import simulate as sim
from fobprint_trainer.metrics import rate

PRESSES, BURSTS = 300, 1000


def found(design, number, rate_hz, snr_db, seconds):
    """Exactly one press, at the right carrier, that overlaps what was sent."""
    rng = np.random.default_rng(number)
    sent = sim.press(sim.make_fob(design, number), sim.make_session(number), number)
    center_hz = sent.carrier_hz + rng.uniform(-0.35, 0.35) * rate_hz
    receiver = sim.make_receiver(number, rate_hz, center_hz)
    arrival = sim.Arrival(sent, rng.uniform(0.02, 0.04), snr_db)
    scene = sim.Scene(receiver, seconds, [arrival], number)
    truth, presses = scene.truths[0], list(find_presses(scene.blocks()))
    return len(presses) == 1 and (
        abs(presses[0].carrier_hz - truth.carrier_hz) < 50e3
        and -presses[0].duration_s < presses[0].start_s - truth.start_s < truth.duration_s
    )


def button(number):
    return sim.random_design(f"detection {number}", ("ook", "fsk")[number % 2], passive=False)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for rate_hz in (2e6, 20e6):
        presses = rate(found(button(n), n, rate_hz, 10, 0.3) for n in range(PRESSES))
        bursts = rate(found(sim.DESIGNS["burst"], n, rate_hz, 20, 0.06) for n in range(BURSTS))
        print(f"{rate_hz / 1e6:g} Msps: presses at 10 dB {presses}, bursts at 20 dB {bursts}")
        for seconds, interference in ((3600, False), (300, True)):
            receiver = sim.make_receiver("noise", rate_hz, interference=interference)
            count = len(list(find_presses(sim.Scene(receiver, seconds).blocks())))
            print(f"  presses in {seconds} s of noise, {interference=}: {count}")
