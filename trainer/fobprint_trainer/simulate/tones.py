"""A frequency in, a complex tone out, with its phase exact however long the stream has run."""

import numpy as np

from fobprint.records import Complexes

_ROW = 256


def tone(turns_per_sample: float, first: int, count: int, scale: complex = 1) -> Complexes:
    """scale * exp(2j pi f n) for n from `first`, as the product of two short float64 tables."""
    rows = (first + _ROW * np.arange(-(-count // _ROW))) * turns_per_sample % 1
    coarse = (scale * np.exp(2j * np.pi * rows)).astype(np.complex64)
    fine = np.exp(2j * np.pi * turns_per_sample * np.arange(_ROW)).astype(np.complex64)
    table: Complexes = coarse[:, None] * fine
    return table.ravel()[:count]
