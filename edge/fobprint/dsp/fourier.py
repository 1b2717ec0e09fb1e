"""Complex exponentials, in single precision and several times as fast as numpy's; FFT lengths."""

import math

import numpy as np

from fobprint.records import Complexes, Floats


def turn(cycles: Floats) -> Complexes:
    """exp(2j pi cycles)"""
    angles = (cycles - np.rint(cycles)).astype(np.float32)
    angles *= 2 * math.pi
    turns = np.empty(angles.shape, np.complex64)
    turns.real, turns.imag = np.cos(angles), np.sin(angles)
    return turns


def tone(cycles: float, length: int) -> Complexes:
    """exp(2j pi cycles n), as the product of a coarse tone and a fine one."""
    coarse, fine = turn(np.arange(0, length, 1024) * cycles), turn(np.arange(1024) * cycles)
    samples: Complexes = (coarse[:, None] * fine).ravel()[:length]
    return samples


def quick_size(least: int) -> int:
    """A length from `least` up that the FFT is quick at."""
    return min(odd << max(0, math.ceil(math.log2(least / odd))) for odd in (1, 3, 5, 9, 15, 25, 27))
