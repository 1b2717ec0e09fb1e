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
from fobprint.features.tracking import US, Tones
from fobprint.records import Complexes, Flags, Floats, Ints

RISE_US = np.array([-12.0, 0, 12, 32, 80, 180])
FALL_US = np.array([-32.0, -12, 0, 12, 32])
SHIFT_US = np.array([0.0, 8, 20, 50, 120])
WINDOW_SAMPLES = 96  # of each of the two edges that make up the learned projection's window
MOST_EDGES = 128


class Shape(NamedTuple):
    """The mean signal in each time bin, with the settled tone as 1, and its standard errors."""

    mean: Complexes
    real_error: Floats
    imag_error: Floats


def _shape(rows: Complexes, offsets: Floats, unit: float, noise: float) -> Shape:
    if not len(rows):
        unknown = np.full(len(offsets) - 1, np.inf)
        return Shape(np.zeros(len(unknown), complex), unknown, unknown)
    mean = rows.mean(axis=0)
    # A bin that outlasts the shortest pulse would show the payload.
    expected = np.where(np.abs(offsets[1:]) < 0.9 * unit, noise / 2 / np.diff(offsets), np.inf)
    expected = np.where(np.isfinite(expected), expected + noise / unit, np.inf)  # and the reference

    def error(deviations: Floats) -> Floats:
        # Few edges say little about their own scatter, so theory stands in for four of them.
        variance = ((deviations**2).sum(axis=0) + 4 * expected) / (len(rows) + 3)
        errors: Floats = np.sqrt(variance / len(rows))
        return errors

    return Shape(mean, error((rows - mean).real), error((rows - mean).imag))


class Template:
    def __init__(self, tones: Tones, timing: Timing, noise: float) -> None:
        runs, unit = timing.runs, timing.pulse
        good = typical(runs) & (runs.end - runs.start > 0.6 * unit)
        good &= (runs.start > 4) & (runs.end < tones.length - 8)
        self._tones, self._runs, self._unit, self._noise = tones, runs, unit, noise
        self._rises = good & np.append(True, ~timing.shifts)
        self._falls = good & np.append(~timing.shifts, True) & (not timing.shifts.any())
        self._shifts = good & np.append(False, timing.shifts)

    def _rows(self, which: Flags, times: Floats, offsets: Floats) -> Complexes:
        """One row for each chosen edge, as a share of the settled tone beside it.

        That tone is taken at the same distance in long and short runs, or the payload would show.
        """
        runs, edges = self._runs.pick(which), times[which, None]
        side = -1 if times is self._runs.end else 1
        beside = np.sort(side * np.array([0.35, 0.92] if side == 1 else [0.08, 0.65])) * self._unit
        settled = self._tones.means(runs.tone, edges + beside)
        distances = (offsets[1:] + offsets[:-1]) / 2 - beside.mean()
        model = settled * turn(runs.cycles[:, None] * distances)
        rows: Complexes = self._tones.means(runs.tone, edges + offsets) * model.conj()
        sizes = np.abs(settled).clip(1e-3)
        return rows / (sizes * sizes.mean()) if len(rows) else rows

    def _shift_rows(self, which: Flags, offsets: Floats) -> Complexes:
        """Shifts down are mirrored, so that they count as shifts up."""
        rows = self._rows(which, self._runs.start, offsets)
        return np.where(self._runs.tone[which, None] == 1, rows, rows.conj())

    def rise(self) -> Shape:
        rows = self._rows(self._rises, self._runs.start, RISE_US * US)
        return _shape(rows, RISE_US * US, self._unit, self._noise)

    def fall(self) -> Shape:
        rows = self._rows(self._falls, self._runs.end, FALL_US * US)
        return _shape(rows, FALL_US * US, self._unit, self._noise)

    def shift(self) -> Shape:
        rows = self._shift_rows(self._shifts, SHIFT_US * US)
        return _shape(rows, SHIFT_US * US, self._unit, self._noise)

    def window(self) -> tuple[Ints, float]:
        """Two mean edges end to end, in Q13, for the learned projection; and their noise level.

        They are sampled every 2 us. Past the shortest pulse each holds its ideal value.
        """
        offsets = (np.arange(WINDOW_SAMPLES + 1) - WINDOW_SAMPLES // 4) * 2 * US
        times = (offsets[1:] + offsets[:-1]) / 2
        known = np.abs(times) < 0.85 * self._unit
        rises, falls, shifts = (
            which & (np.cumsum(which) <= MOST_EDGES)
            for which in (self._rises, self._falls, self._shifts)
        )
        if shifts.any():
            rows = [self._shift_rows(shifts, offsets)] * 2
            ideal = np.ones(len(times))
            known &= times > 0
        else:
            falling = self._rows(falls, self._runs.end, -offsets[::-1])[:, ::-1]
            rows = [self._rows(rises, self._runs.start, offsets), falling]
            ideal = (times > 0).astype(float)
        halves = [
            np.where(known, row.mean(axis=0), ideal) if len(row) else ideal + 0j for row in rows
        ]
        noise = math.sqrt(self._noise / max(len(rows[0]), 1))
        return SAMPLES.quantize(np.concatenate([halves[0], halves[1][::-1]])), noise
