"""A press in; each run's own carrier and phase out.

The slow wander of the carrier is taken off first. What is left of each tone is kept as a running
sum, so that the mean over any stretch, even between samples, is one subtraction.

Times are in samples and frequencies in cycles a sample.
"""

from typing import NamedTuple

import numpy as np

from fobprint.dsp.channelize import turn
from fobprint.dsp.fixed import SAMPLES, Q
from fobprint.dsp.floor import middle
from fobprint.dsp.pulses import covered, shortest
from fobprint.features.stages import Handoff
from fobprint.records import CHANNEL_RATE_HZ, Complexes, Flags, Floats, Ints, Press

CHI_SQUARE_MEDIAN = 0.455
CYCLES = Q(32, 31)
WANDER_SAMPLES = 2500  # the carrier is followed with this much smoothing
US = CHANNEL_RATE_HZ * 1e-6  # samples in a microsecond


class Tones:
    """The press with its wander taken off, once for each tone, that tone being at 0 Hz."""

    def __init__(self, press: Press, handoff: Handoff) -> None:
        iq = SAMPLES.complex(press.iq)
        self.length = len(iq)
        self.deviation = press.deviation_hz / CHANNEL_RATE_HZ
        streams = iq[None]
        if press.modulation == "fsk":
            shift = turn(np.arange(len(iq)) * self.deviation)
            streams = np.stack([iq * shift, iq * shift.conj()])
        self._times, wander = _wander(handoff(SAMPLES, streams), press)
        self._wander = handoff(CYCLES, wander)
        cycles = np.interp(np.arange(0, len(iq) + 4, 4), self._times, self._wander).cumsum() * 4
        streams = handoff(SAMPLES, streams * turn(-cycles).repeat(4)[: len(iq)])
        self._sums = np.zeros((len(streams), len(iq) + 2), np.complex64)
        np.cumsum(streams, axis=1, out=self._sums[:, 1:-1])
        self._sums[:, -1] = self._sums[:, -2]

    def wander(self, times: Floats) -> Floats:
        return np.interp(times, self._times, self._wander)

    def sums(self, tones: Ints, times: Floats) -> Complexes:
        """The running sum of each row's tone at each of that row's times."""
        times = np.minimum(np.maximum(times, 0), self.length)
        whole = times.astype(np.intp)
        places = whole + tones[:, None] * (self.length + 2)
        fraction = (times - whole).astype(np.float32)
        before = self._sums.take(places)
        sums: Complexes = before + (self._sums.take(places + 1) - before) * fraction
        return sums

    def means(self, tones: Ints, bounds: Floats) -> Complexes:
        """The mean between each bound of a row and the next."""
        sums = self.sums(tones, bounds)
        shares = 1 / (bounds[:, 1:] - bounds[:, :-1]).astype(np.float32)
        means: Complexes = (sums[:, 1:] - sums[:, :-1]) * shares
        return means


def _wander(streams: Complexes, press: Press) -> tuple[Floats, Floats]:
    pulse = shortest(press.runs)
    size = int(np.clip(pulse / 4, 2, 12))
    count = streams.shape[1] // size
    chunks = streams[:, : count * size].reshape(len(streams), count, size) @ np.ones(size, "c8")
    steps = np.zeros(count - 1, np.complex128)
    for tone, row in enumerate(chunks):
        runs = press.runs[press.runs[:, 2] == tone, :2] + np.array([pulse / 4 + size, 0])
        inside = covered(runs.astype(np.int32) // size, count)
        steps += row[1:] * row[:-1].conj() * (inside[1:] & inside[:-1])
    used = np.flatnonzero(steps)
    if len(used) < 2:
        return np.zeros(1), np.zeros(1)
    # Equal shares of the on-time, so that each point is as sure as the next.
    points = int(np.clip(len(used) * size // (WANDER_SAMPLES // 2), 1, 24))
    firsts = np.arange(points) * len(used) // points
    times = np.add.reduceat(used, firsts) / np.diff(firsts, append=len(used)) * size + size
    return times, np.angle(np.add.reduceat(steps[used], firsts)) / (2 * np.pi * size)


class Runs(NamedTuple):
    """Every run as a steady tone: `level * exp(2j pi cycles (t - middle))`."""

    tone: Ints
    start: Floats
    end: Floats
    middle: Floats
    level: Complexes
    own_cycles: Floats  # this run's alone; noisy
    weight: Floats  # of `own_cycles`, for unit noise
    cycles: Floats  # steadied by the other runs of the same tone
    ripple: Floats  # how much its level changes along it, as a share
    noise: float  # power per sample, from how far each run's phase bends from a straight line

    def pick(self, which: Flags | Ints) -> "Runs":
        return Runs._make([*(np.asarray(field)[which] for field in self[:-1]), self.noise])

    def at(self, times: Floats) -> Complexes:
        """The steady tone at each row's times."""
        return self.level[:, None] * turn(self.cycles[:, None] * (times - self.middle[:, None]))


def settle(tones: Tones, tone: Ints, start: Floats, end: Floats, pulse: float) -> Runs:
    """Measure each run where it has settled: after a third of a short pulse, and before its end."""
    first = np.minimum(start + pulse / 3, (2 * start + end) / 3)
    span = np.maximum(end - min(pulse / 12, 12 * US) - first, 1.0)
    # Thirds, not halves: the outer two carry nearly all that is known of the frequency.
    span = np.minimum(span, 500.0)
    thirds = tones.means(tone, first[:, None] + span[:, None] * np.linspace(0, 1, 4))
    own = np.angle(thirds[:, 2] * thirds[:, 0].conj()) / (2 * np.pi * span * 2 / 3)
    weight = (2 * np.pi * span * 2 / 3) ** 2 * span / 3
    mean = np.bincount(tone, own * weight, 2) / np.bincount(tone, weight, 2).clip(1e-9)
    bend = np.angle(thirds[:, 1] ** 2 * (thirds[:, 0] * thirds[:, 2]).conj()) ** 2 * span / 9
    # Where runs really differ in frequency, each is believed as far as its noise allows.
    noise = middle(bend) / CHI_SQUARE_MEDIAN
    real = max(middle((own - mean[tone]) ** 2 * weight) / CHI_SQUARE_MEDIAN - 2 * noise, 0)
    real /= middle(weight)
    cycles = mean[tone] + (own - mean[tone]) * real / (real + noise / weight + 1e-30)
    level = (thirds * turn((cycles * span / 3)[:, None] * np.array([1, 0, -1]))).mean(axis=1)
    sizes = np.abs(thirds)
    ripple = (sizes.max(axis=1) - sizes.min(axis=1)) / sizes.max(axis=1).clip(1e-6)
    return Runs(tone, start, end, first + span / 2, level, own, weight, cycles, ripple, noise)
