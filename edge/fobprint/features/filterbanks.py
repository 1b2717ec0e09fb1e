"""The five filter banks, as weights from 0 to 1 over a set of frequencies.

The auditory scales are made for speech: laid over megahertz, their low filters all fall into one
FFT bin. So each side of the carrier is treated as 0 to 8 kHz of audio, whatever the sample rate:

    -rate/2           carrier           +rate/2
       |     |    |  | ||||| |  |    |     |        centres of a gammatone, mel or Bark bank
    -8 kHz               0              +8 kHz
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, get_args

import numpy as np

from fobprint.records import Floats

Bank = Literal["gammatone", "mel", "inverse_mel", "bark", "linear"]
BANKS: tuple[Bank, ...] = get_args(Bank)

# Enough for the narrowest gammatone filters to peak in separate bins, which keeps full rank.
BINS_PER_FILTER = 16
TOP_HZ = 8000.0
MEL_KNEE_HZ = 700.0
BARK_KNEE_HZ = 600.0
# Glasberg and Moore's equivalent rectangular bandwidth: its floor, and its Q far above the floor.
ERB_FLOOR_HZ = 24.7
ERB_Q = 9.26449


def audio_bank(bank: Bank, filters: int, bins_hz: Floats, low_hz: float) -> Floats:
    """(filters, bins): the filters from `low_hz`, which may be negative, up to TOP_HZ."""
    return _SHAPES[bank](filters, bins_hz, low_hz)


@lru_cache(maxsize=16)
def channel_bank(bank: Bank, filters: int, fft_size: int) -> Floats:
    """(filters, columns): the bank over both sides of the carrier, in the FFT's order of bins.

    A long FFT is finer than any filter, so a column then stands for 2, 4, 8 ... adjacent bins.
    """
    bins_a_column = 2 ** int(np.log2(max(1, fft_size / (BINS_PER_FILTER * filters))))
    columns_hz = np.fft.fftfreq(fft_size).reshape(-1, bins_a_column).mean(axis=1) * 2 * TOP_HZ
    weights = audio_bank(bank, filters, columns_hz, -TOP_HZ)
    table = weights.astype(np.float32)
    table.flags.writeable = False
    return table


def _to_log_scale(hz: float, knee_hz: float) -> float:
    return float(np.sign(hz) * np.log1p(abs(hz) / knee_hz))


def _log_spaced(low_hz: float, count: int, knee_hz: float) -> Floats:
    """Frequencies that are evenly spaced inside the knee and logarithmically outside it."""
    steps = np.linspace(_to_log_scale(low_hz, knee_hz), _to_log_scale(TOP_HZ, knee_hz), count)
    spaced_hz: Floats = np.sign(steps) * np.expm1(np.abs(steps)) * knee_hz
    return spaced_hz


def _triangles(corners_hz: Floats, bins_hz: Floats) -> Floats:
    """Each rises from one corner to the next and falls to the one after."""
    starts = range(len(corners_hz) - 2)
    return np.array([np.interp(bins_hz, corners_hz[i : i + 3], [0, 1, 0]) for i in starts])


def _linear(filters: int, bins_hz: Floats, low_hz: float) -> Floats:
    return _triangles(np.linspace(low_hz, TOP_HZ, filters + 2), bins_hz)


def _mel(filters: int, bins_hz: Floats, low_hz: float) -> Floats:
    return _triangles(_log_spaced(low_hz, filters + 2, MEL_KNEE_HZ), bins_hz)


def _inverse_mel(filters: int, bins_hz: Floats, low_hz: float) -> Floats:
    """The mel scale counted inwards from the edges, where its filters are then narrowest."""
    top = _to_log_scale(TOP_HZ, MEL_KNEE_HZ)
    low = np.sign(low_hz) * (top - _to_log_scale(TOP_HZ - abs(low_hz), MEL_KNEE_HZ))
    steps = np.linspace(low, top, filters + 2)
    from_edge_hz = np.expm1(top - np.abs(steps)) * MEL_KNEE_HZ
    return _triangles(np.sign(steps) * (TOP_HZ - from_edge_hz), bins_hz)


def _bark(filters: int, bins_hz: Floats, low_hz: float) -> Floats:
    """Flat for one Bark, falling 25 dB a Bark towards the carrier and 10 dB a Bark away from it."""
    low, top = 6 * np.arcsinh(np.array([low_hz, TOP_HZ]) / BARK_KNEE_HZ)
    centres = np.linspace(low, top, filters)[:, None]
    outwards = (6 * np.arcsinh(bins_hz / BARK_KNEE_HZ) - centres) * np.where(centres < 0, -1, 1)
    bels = np.minimum(0, np.minimum(2.5 * (outwards + 0.5), 0.5 - outwards))
    return np.where((outwards >= -1.3) & (outwards <= 2.5), 10**bels, 0)


def _gammatone(filters: int, bins_hz: Floats, low_hz: float) -> Floats:
    """Fourth order: |1 - pole / z|^-4, with the poles evenly spaced on the ERB scale."""
    centres_hz = _log_spaced(low_hz, filters + 1, ERB_Q * ERB_FLOOR_HZ)[:-1, None]
    widths_hz = 1.019 * ((centres_hz / ERB_Q) ** 4 + ERB_FLOOR_HZ**4) ** 0.25
    radius = np.exp(-np.pi * widths_hz / TOP_HZ)
    distance_squared = 1 + radius**2 - 2 * radius * np.cos(np.pi * (bins_hz - centres_hz) / TOP_HZ)
    weights: Floats = (distance_squared.min(axis=1, keepdims=True) / distance_squared) ** 2
    return weights


_SHAPES: dict[Bank, Callable[[int, Floats, float], Floats]] = {
    "gammatone": _gammatone,
    "mel": _mel,
    "inverse_mel": _inverse_mel,
    "bark": _bark,
    "linear": _linear,
}
