"""An envelope in, pulses out.

    on  ____|~~~~|______|~~~~~~~~~~|____      run = (first sample, end sample, tone)

OOK has one tone, and a run is a pulse. FSK has two, and a run is a stay on one of them.
"""

import numpy as np
from numpy.typing import NDArray

from fobprint.dsp.floor import middle
from fobprint.records import Complexes, Flags, Floats

Runs = NDArray[np.int32]


def stretches(flags: Flags) -> Runs:
    """(first, end) of each stretch of true values."""
    padded = np.concatenate([[False], flags, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).astype(np.int32).reshape(-1, 2)


def covered(runs: Runs, length: int, trim: int = 0) -> Flags:
    """True inside the runs, each shortened by `trim` samples at both ends."""
    bounds = np.empty(2 * len(runs) + 2, np.intp)
    bounds[0], bounds[-1] = 0, length
    bounds[1:-1:2], bounds[2:-1:2] = runs[:, 0] + trim, runs[:, 1] - trim
    # A run trimmed to nothing must not push the next one along.
    np.minimum(bounds[1:-1:2], bounds[2:-1:2], out=bounds[1:-1:2])
    bounds = np.maximum.accumulate(np.minimum(bounds, length))
    inside = np.zeros(len(bounds) - 1, bool)
    inside[1::2] = True
    return inside.repeat(bounds[1:] - bounds[:-1])


def bridged(runs: Runs, gap: float) -> Runs:
    """The runs, joined across every gap shorter than `gap`."""
    apart = runs[1:, 0] - runs[:-1, 1] >= gap
    firsts, lasts = np.append(True, apart), np.append(apart, True)
    return np.stack([runs[firsts[: len(runs)], 0], runs[lasts[: len(runs)], 1]], axis=1)


def run_sums(values: NDArray[np.inexact], runs: Runs) -> NDArray[np.inexact]:
    """The sum of `values` over each run, none of which is empty."""
    return np.add.reduceat(np.append(values, values[:1]), runs[:, :2].ravel())[::2]


def on_level(envelope: Floats) -> float:
    """The typical height of the upper of the envelope's two levels."""
    sample = envelope[:: max(1, len(envelope) // 4000)]
    rank = len(sample) - 1 - len(sample) // 20
    return middle(sample[sample >= 0.55 * np.partition(sample, rank)[rank]])


def keyed(envelope: Floats, level: float) -> Runs:
    """Crossings of half the level, kept only if they go well past it: noise makes no runs."""
    above = stretches(envelope > 0.5 * level)
    if not len(above):
        return above
    edges = above.ravel()
    padded = np.append(envelope, envelope[:1])
    deep = np.minimum.reduceat(padded, edges)[1:-1:2] < 0.35 * level
    firsts = np.flatnonzero(np.append(True, deep))
    high = np.maximum.reduceat(np.maximum.reduceat(padded, edges)[::2], firsts) > 0.72 * level
    return np.stack([above[firsts, 0], above[np.append(deep, True), 1]], axis=1)[high]


def with_tones(bursts: Runs, lean: Floats) -> Runs:
    """Split bursts wherever `lean`, which is positive on the upper tone, firmly changes sign."""
    inside = covered(bursts, len(lean))
    upper = keyed(np.where(inside, lean / middle(np.abs(lean[inside])), -1) + 1, 2.0)
    lower = stretches(inside & ~covered(upper, len(lean)))
    runs = np.concatenate([np.insert(lower, 2, 0, axis=1), np.insert(upper, 2, 1, axis=1)])
    return runs[np.argsort(runs[:, 0])]


def shortest(runs: Runs) -> float:
    """The length of the short pulses, unmoved by a few that noise has cut."""
    lengths = np.sort(runs[:, 1] - runs[:, 0])
    rough = lengths[len(lengths) // 6]
    return float(lengths[(lengths > 0.7 * rough) & (lengths < 1.4 * rough)].mean())


def regularity(lengths: Runs) -> float:
    """The chance that two runs are alike in length: high for any code, about 0.12 for noise."""
    ordered = np.sort(lengths)
    alike = np.searchsorted(ordered, ordered * 1.15 + 2, "right") - np.arange(len(ordered)) - 1
    return float(2 * alike.sum() / (len(ordered) * (len(ordered) - 1)))


def tone_cycles(iq: Complexes, runs: Runs) -> float:
    """The frequency within the runs, in cycles a sample, from ever longer lags."""
    length = shortest(runs)
    trim = int(length / 8)
    inside = iq * covered(runs, len(iq), trim)
    cycles, lag = 0.0, 1
    while lag == 1 or lag <= min(length / 2, 16):  # a longer lag is ambiguous if the tone wanders
        product = np.vdot(inside[:-lag], inside[lag:])
        cycles += np.angle(product * np.exp(-2j * np.pi * cycles * lag)) / (2 * np.pi * lag)
        lag *= 4
    return float(cycles)
