"""A simulated Uno's trace in; what its radio module sends out, for fobprint's simulator."""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fobprint_trainer import simulate as sim

CALIBRATION_S = 0.0008  # from the strobe to the carrier, as in uno.c


def design_of(trace):
    """A SAW module, or a CC1101 on the carrier and deviation that its registers say."""
    if not trace.tunings:
        return sim.DESIGNS["ev1527"]
    tuning, design = trace.tunings[0], sim.DESIGNS["fsk-pll"]
    deviation = design.ranges["deviation_hz"]._replace(typical=tuning.deviation_hz)
    ranges = {**design.ranges, "deviation_hz": deviation}
    return replace(design, channels_hz=(tuning.freq_hz,), ranges=ranges)


def keyings(trace):
    if not trace.tunings:
        return [
            sim.pin_trace(edges_s, np.arange(1, edges_s.size + 1) % 2) for edges_s in trace.presses
        ]
    starts_s = [event[0] + CALIBRATION_S for event in trace.radio if event[1] == "tx"]
    ends_s = [event[0] for event in trace.radio if event[1] == "idle"]
    spans = zip(trace.presses, starts_s, ends_s, strict=True)
    return [_through_cc1101(*span, trace.tunings[0].rate_baud) for span in spans]


def _through_cc1101(edges_s, on_s, off_s, rate_baud):
    """The chip looks at its data pin eight times a symbol, by its own clock."""
    tick_s = 1 / (8 * rate_baud)
    times_s = np.ceil((np.r_[on_s, edges_s, off_s] - on_s) / tick_s) * tick_s
    return sim.pin_trace(times_s, np.arange(times_s.size) % 2, "fsk")


def broadcast(uno, fob, receiver, pipe):
    """Writes what `receiver` hears of a plugged Uno into `pipe`, until its reader goes."""
    session, heard = sim.make_session(0), 0
    with suppress(BrokenPipeError):
        for moment in range(3000):
            trace, arrivals = uno.trace(), []
            if f"sent {heard + 1}" in trace.lines:
                sent = sim.send(fob, session, heard, keyings(trace)[heard], clock_ppm=0)
                arrivals, heard = [sim.Arrival(sent, 0.05, 33)], heard + 1
            scene = sim.Scene(receiver, 1.2 if arrivals else 0.02, arrivals, moment, session)
            for block in scene.blocks():
                pipe.write(block.iq.tobytes())
            time.sleep(0.02)
