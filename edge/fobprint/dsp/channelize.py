"""From the whole band to one narrow channel, in two steps.

`Channel` filters and decimates each tick as it arrives, so little is left to do when a span ends:

    y[m] = sum_k h[k] exp(-j w k) x[m D + k]

The output is not mixed down: the channel sits at its alias, and `Spectrum` finds it there.
`Spectrum` is one FFT of the result, from which any band is cut at any of the channel's rates.
"""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fobprint.dsp.ticks import Ticks
from fobprint.records import CHANNEL_RATE_HZ, Complexes, Floats

LOWEST_RATE_HZ = 400e3  # room for a second FSK tone on either side of the first
PHASES = 8  # the filter is this many output samples long
COARSEST = 16  # bands can be cut at down to CHANNEL_RATE_HZ / COARSEST


def wrap(offset_hz: float, rate_hz: float) -> float:
    return (offset_hz + rate_hz / 2) % rate_hz - rate_hz / 2


def turn(cycles: Floats) -> Complexes:
    """exp(2j pi cycles), twenty times as fast as np.exp."""
    angles = (cycles - np.rint(cycles)).astype(np.float32) * np.float32(2 * np.pi)
    turns = np.empty(angles.shape, np.complex64)
    turns.real, turns.imag = np.cos(angles), np.sin(angles)
    return turns


@lru_cache(maxsize=8)
def _low_pass(step: int) -> Floats:
    if step == 1:
        return np.ones(1)
    length = step * PHASES
    taps = np.sinc((np.arange(length) - (length - 1) / 2) / step) * np.kaiser(length, 6.0)
    unity: Floats = taps / taps.sum()
    return unity


class Channel:
    """The band around `offset_hz`, from tick `first` up to the present, with full scale as 1."""

    def __init__(self, ticks: Ticks, offset_hz: float, first: int, dc: complex) -> None:
        self._ticks, self._next = ticks, first
        self._step = step = max(1, int(ticks.rate_hz // LOWEST_RATE_HZ))
        self.offset_hz, self.rate_hz = offset_hz, ticks.rate_hz / step
        low_pass = _low_pass(step)
        taps = low_pass * turn(np.arange(len(low_pass)) * (-offset_hz / ticks.rate_hz))
        self.start_s = (first * ticks.size + (len(taps) - 1) / 2) / ticks.rate_hz
        self._dc = np.complex64(dc * taps.sum())
        # A real matrix on interleaved I and Q: rows give I of every phase, then Q of every phase.
        taps = taps.reshape(-1, step) / ticks.format.full_scale
        parts = np.array([[taps.real, -taps.imag], [taps.imag, taps.real]], np.float32)
        self._matrix = parts.transpose(0, 2, 3, 1).reshape(-1, 2 * step)
        self._input: Floats = np.empty((ticks.size + len(low_pass), 2), np.float32)
        self._held = 0
        self._output: list[Complexes] = []

    def catch_up(self) -> None:
        while self._next < self._ticks.count:
            self._input[self._held : self._held + self._ticks.size] = self._ticks[self._next]
            self._filter(self._held + self._ticks.size)
            self._next += 1

    def _filter(self, length: int) -> None:
        step, rows = self._step, length // self._step
        phases = len(self._matrix) // 2
        products = self._matrix @ self._input[: rows * step].reshape(rows, 2 * step).T
        count = rows - phases + 1
        row, item = products.strides
        diagonals = as_strided(products, (2, phases, count), (phases * row, row + item, item))
        output = np.empty(count, np.complex64)
        output.real, output.imag = diagonals.sum(axis=1)
        self._output.append(output - self._dc)
        self._held = length - count * step
        self._input[: self._held] = self._input[count * step : length]

    def samples(self, from_s: float, to_s: float = math.inf) -> tuple[Complexes, float]:
        """What the channel holds between the two times, and the time of the first sample."""
        self.catch_up()
        first = max(0, math.ceil((from_s - self.start_s) * self.rate_hz))
        end = math.ceil((min(self._ticks.now_s, to_s) - self.start_s) * self.rate_hz)
        return np.concatenate(self._output)[first:end], self.start_s + first / self.rate_hz


def _smooth_number(least: int) -> int:
    """A length from `least` up that the FFT is quick at."""
    return min(odd << max(0, math.ceil(math.log2(least / odd))) for odd in (1, 3, 5, 9, 15, 25, 27))


class Spectrum:
    def __init__(self, samples: Complexes, rate_hz: float) -> None:
        ratio = Fraction(CHANNEL_RATE_HZ / COARSEST / rate_hz).limit_denominator(1 << 16)
        guard = round(rate_hz * 1e-3)  # keeps the end from wrapping round into the start
        units = _smooth_number(math.ceil((len(samples) + guard) / ratio.denominator))
        size = units * ratio.denominator
        self._bins = np.fft.fft(samples, size, norm="ortho").astype(np.complex64, copy=False)
        self._size = units * ratio.numerator * COARSEST
        self.bin_hz = rate_hz / size
        self.length = int(len(samples) * CHANNEL_RATE_HZ / rate_hz)

    def nearest_hz(self, offset_hz: float) -> float:
        """Where a band asked for at `offset_hz` is really centred."""
        return round(offset_hz / self.bin_hz) * self.bin_hz

    def band(self, offset_hz: float, step: int, sigma_hz: float | None = None) -> Complexes:
        """Mixed down, at CHANNEL_RATE_HZ / `step`; through a Gaussian filter, or else flat."""
        size = self._size // step
        first = (round(offset_hz / self.bin_hz) - size // 2) % len(self._bins)
        bins = self._bins[first : first + size]
        bins = np.concatenate([bins, self._bins[: size - len(bins)]])
        hz = np.arange(-(size // 2), size - size // 2, dtype=np.float32) * np.float32(self.bin_hz)
        if sigma_hz is None:
            gain = np.minimum((CHANNEL_RATE_HZ / step / 2 - np.abs(hz)) * np.float32(step / 2e4), 1)
        else:
            gain = np.exp(np.maximum(hz * hz * np.float32(-0.5 / sigma_hz**2), -30))
        bins *= gain * np.float32(math.sqrt(size / len(self._bins)))
        samples = np.fft.ifft(np.fft.ifftshift(bins), norm="ortho")
        return samples.astype(np.complex64, copy=False)[: self.length // step]
