"""The features as independent code computes them, and signals to compute them on."""

from functools import partial

import numpy as np
import scipy.signal
import scipy.stats

from fobprint.dsp.fixed import SAMPLES


def keyed_carrier(samples, seed=0, *, rise=0.02, turns=3.0, noise=0.03):
    """Six OOK pulses with a slow turn-on, in noise. `turns` is the carrier's offset."""
    rng = np.random.default_rng(seed)
    time = np.arange(samples) / samples
    since_edge = (time * 6 + 0.7) % 1
    envelope = np.where(since_edge < 0.6, 1 - np.exp(-since_edge / rise), 0)
    carrier = np.exp(2j * np.pi * (turns * time + rng.random()))
    return SAMPLES.quantize(envelope * carrier + rng.normal(0, noise, (samples, 2)) @ [1, 1j])


def scipy_rfdna(iq, analytic="hilbert"):
    """(4, 3, 17), straight from the paper's formulas, in float64."""
    signal = iq[: len(iq) // 16 * 16] @ [1, 1j]
    envelope = np.abs(signal)
    amplitude = (envelope - envelope.min()) / np.ptp(envelope)
    if analytic == "hilbert":
        phase = np.arctan2(scipy.signal.hilbert(amplitude).imag, amplitude)
    else:
        phase = np.angle(signal / signal.sum() + 0.0)
    steps = np.diff(np.unwrap(phase))
    signals = amplitude, phase / (2 * np.pi), np.r_[steps[0], steps] / (2 * np.pi)
    statistics = np.mean, np.std, scipy.stats.skew, partial(scipy.stats.kurtosis, fisher=False)
    return np.array(
        [[np.r_[f(x.reshape(16, -1), axis=1), f(x)] for x in signals] for f in statistics]
    )


def awkward_windows(samples):
    """Inputs at the ends of the sample format's range."""
    top = np.full((samples, 2), 32767, np.int16)
    alternating, impulse = top.copy(), np.zeros_like(top)
    alternating[::2] = -32768
    impulse[samples // 2] = -32768
    return {"silence": 0 * top, "constant": top, "alternating": alternating, "impulse": impulse}


class FormatWatch:
    """A handoff that notes how much of each stage's range is used."""

    def __init__(self):
        self.shares = []

    def __call__(self, q, values):
        assert values.dtype in (np.float32, np.complex64)
        peak = max(np.abs(values.real).max(), np.abs(values.imag).max())
        self.shares.append(peak / 2.0 ** (q.bits - 1 - q.fraction))
        return values
