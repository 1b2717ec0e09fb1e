"""Blocks of any size in, ticks of one size out.

Everything downstream sees only ticks, so block size cannot change an answer.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fobprint.records import SAMPLE_FORMATS, Block

TICK_S = 6.5e-3  # a HackRF's block at 20 Msps
HISTORY_S = 0.45  # a look back, a span, and the span of a neighbour that is judged first
Samples = NDArray[Any]


class Ticks:
    """One unbroken run of samples at one tuning, with its recent past."""

    def __init__(self, first: Block) -> None:
        self.rate_hz = first.sample_rate_hz
        self.center_hz = first.center_hz
        self.format = SAMPLE_FORMATS[first.sample_format]
        self.size = 2 ** round(math.log2(self.rate_hz * TICK_S))
        self.tick_s = self.size / self.rate_hz
        self.count = 0
        self.samples = 0  # real ones: the last tick of a run may be padded
        self._next_index = first.index
        self._parts: list[Samples] = []
        self._waiting = 0
        self._history: deque[Samples] = deque(maxlen=math.ceil(HISTORY_S / self.tick_s))

    def continues(self, block: Block) -> bool:
        here = (self._next_index, self.rate_hz, self.center_hz, self.format)
        there = (block.index, block.sample_rate_hz, block.center_hz)
        return not block.gap and here == (*there, SAMPLE_FORMATS[block.sample_format])

    def cut(self, block: Block) -> Iterator[Samples]:
        """The ticks that `block` completes."""
        iq = block.iq
        self._next_index += len(iq)
        while len(iq):
            part, iq = iq[: self.size - self._waiting], iq[self.size - self._waiting :]
            self._parts.append(part)
            self._waiting += len(part)
            if self._waiting == self.size:
                yield self.rest()

    def rest(self) -> Samples:
        """The samples that have not filled a tick."""
        parts, self._parts, self._waiting = self._parts, [], 0
        if not parts:
            return np.zeros((0, 2), self.format.dtype)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def padded(self, tick: Samples) -> Samples:
        """A short tick is filled with its mean, which makes no step."""
        if len(tick) == self.size:
            return tick
        padding = np.broadcast_to(tick.mean(axis=0), (self.size - len(tick), 2))
        return np.concatenate([tick, padding], dtype=np.float32)

    def keep(self, tick: Samples) -> None:
        """Make `tick` the present."""
        self.count += 1
        self.samples += len(tick)
        self._history.append(self.padded(tick))

    @property
    def now_s(self) -> float:
        return self.samples / self.rate_hz

    @property
    def oldest(self) -> int:
        return self.count - len(self._history)

    def __getitem__(self, number: int) -> Samples:
        return self._history[number - self.count]

    def at_full_scale(self, samples: Samples) -> NDArray[np.bool_]:
        """Which (I, Q) pairs touch a rail."""
        reach = 0.98 * self.format.full_scale
        low, high = self.format.zero - reach, self.format.zero + reach
        railed = (samples <= np.float32(low)) | (samples >= np.float32(high))
        either: NDArray[np.bool_] = railed[..., 0] | railed[..., 1]
        return either
