"""The pulse template: every edge of one kind, stripped of its own carrier and phase, averaged.

         -12  0   12    32       80 us
level  _______/~~~~~~~~~~~~~~~~~~~~~~~~      noise falls as the root of the edge count,
phase         `-.___                         and the payload only chooses where edges lie
                    `~~-----------------
"""

import math
from typing import NamedTuple

import numpy as np

from fobprint.dsp.channelize import turn
from fobprint.dsp.fixed import SAMPLES
from fobprint.features.edges import Timing, typical
from fobprint.features.tracking import US, Runs, Tones
from fobprint.records import Complexes, Flags, Floats, Ints

RISE_US = np.array([-12.0, 0, 12, 32, 80, 180])
FALL_US = np.array([-32.0, -12, 0, 12, 32])
SHIFT_US = np.array([0.0, 8, 20, 50, 120])
WINDOW_SAMPLES = 96  # of each of the two edges that make up the learned projection's window


class Shape(NamedTuple):
    """The mean signal in each time bin, with the settled tone as 1, and its standard errors."""

    mean: Complexes
    real_error: Floats
    imag_error: Floats


class Template:
    def __init__(self, tones: Tones, timing: Timing, noise: float) -> None:
        runs, pulse = timing.runs, timing.pulse
        good = typical(runs, noise) & (runs.end - runs.start > 0.85 * pulse - 3 * timing.edge_noise)
        good &= (runs.start > 4) & (runs.end < tones.length - 8)
        self._tones, self._runs, self._pulse, self._noise = tones, runs, pulse, noise
        self._rises = good & np.append(True, ~timing.shifts)
        self._falls = good & np.append(~timing.shifts, True) & (not timing.shifts.any())
        self._shifts = good & np.append(False, timing.shifts)

    def _beside(self, falling: bool) -> Floats:
        """Where the settled tone is read: alike in all runs, or the payload would show."""
        return np.multiply([-0.65, -0.08] if falling else [0.35, 0.92], self._pulse)

    def _cycles(self, chosen: Runs) -> Floats:
        """Each run's frequency, but with the mean that the long runs give. A short run's own is
        tilted by the transient, and how far it is believed depends on the level."""
        runs = self._runs
        settled = np.bincount(runs.tone, runs.own_cycles * runs.weight, 2)
        weights = np.bincount(runs.tone, runs.weight, 2).clip(1e-9)
        means = np.bincount(chosen.tone, chosen.cycles, 2) / np.bincount(chosen.tone, None, 2).clip(
            1
        )
        cycles: Floats = chosen.cycles + (settled / weights - means)[chosen.tone]
        return cycles

    def _rows(self, which: Flags, offsets: Floats, falling: bool = False) -> Complexes:
        """One row for each chosen edge, as a share of the settled tone beside it."""
        runs, beside = self._runs.pick(which), self._beside(falling)
        edges = (runs.end if falling else runs.start)[:, None]
        settled = self._tones.means(runs.tone, edges + beside)
        distances = (offsets[1:] + offsets[:-1]) / 2 - beside.mean()
        model = settled * turn(self._cycles(runs)[:, None] * distances)
        rows: Complexes = self._tones.means(runs.tone, edges + offsets) * model.conj()
        if which is self._shifts:  # shifts down are mirrored, so that they count as shifts up
            rows = np.where(runs.tone[:, None] == 1, rows, rows.conj())
        sizes = np.abs(settled).clip(1e-3)
        return rows * (1 / (sizes * sizes.mean())) if len(rows) else rows

    def _shape(self, which: Flags, offsets: Floats, falling: bool = False) -> Shape:
        if not which.any():
            unknown = np.full(len(offsets) - 1, np.inf)
            return Shape(np.zeros(len(unknown), complex), unknown, unknown)
        rows = self._rows(which, offsets, falling)
        mean, count = rows.mean(axis=0), len(rows)
        scatter = rows - mean
        if count >= 8:  # each run's own frequency tilts its row, but the tilts cancel in the mean
            runs = self._runs.pick(which)
            tilts = (runs.own_cycles - runs.cycles.mean()) * (2 * runs.tone - 1)
            tilts -= tilts.mean()
            scatter -= np.outer(tilts, tilts @ scatter / (tilts @ tilts + 1e-30))
        # Few edges say little about their own scatter, so theory stands in for four of them.
        expected = self._noise * (1 / 2 / np.diff(offsets) + 1 / self._pulse)
        real, imag = (
            ((part**2).sum(axis=0) + 4 * expected) / (count + 3) / count
            for part in (scatter.real, scatter.imag)
        )
        distances = (offsets[1:] + offsets[:-1]) / 2 - self._beside(falling).mean()
        imag += (2 * np.pi * distances) ** 2 * self._noise / self._runs.weight.sum()
        # A bin that outlasts the shortest pulse would show the payload.
        outlasts = np.where(np.abs(offsets[1:]) < 0.9 * self._pulse, 0, np.inf)
        return Shape(mean, np.sqrt(real) + outlasts, np.sqrt(imag) + outlasts)

    def rise(self) -> Shape:
        return self._shape(self._rises, RISE_US * US)

    def fall(self) -> Shape:
        return self._shape(self._falls, FALL_US * US, falling=True)

    def shift(self) -> Shape:
        return self._shape(self._shifts, SHIFT_US * US)

    def window(self) -> tuple[Ints, float]:
        """Two mean edges end to end, in Q13, for the learned projection; and their noise level.

        They are sampled every 2 us. Past the shortest pulse each holds its ideal value.
        """
        offsets = (np.arange(WINDOW_SAMPLES + 1) - WINDOW_SAMPLES // 4) * 2 * US
        times = (offsets[1:] + offsets[:-1]) / 2
        known, ideal = np.abs(times) < 0.85 * self._pulse, (times > 0) + 0j
        if self._shifts.any():
            rows = [self._rows(self._shifts, offsets)] * 2
            known, ideal = known & (times > 0), np.ones(len(times), complex)
        else:
            falls = self._rows(self._falls, -offsets[::-1], falling=True)[:, ::-1]
            rows = [self._rows(self._rises, offsets), falls]
        first, second = (np.where(known, r.mean(axis=0), ideal) if len(r) else ideal for r in rows)
        noise = math.sqrt(self._noise / max(len(rows[0]), 1))
        return SAMPLES.quantize(np.concatenate([first, second[::-1]])), noise
