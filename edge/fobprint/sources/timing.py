"""Finds, from the clock, the losses that drivers do not report."""

from collections import deque

_DRIFT = 300e-6  # the most by which a radio's crystal and the host's may disagree
_ON_TIME_S = 0.0003


class TransferRing:
    """libhackrf and librtlsdr keep `count` USB transfers in flight, and submit each one again
    when its callback returns. Once all are full the radio drops samples and tells nobody:

        filling   | k | k+1 | k+2 | k+3 |   lost   | k+4 |
        callback  .                                ^ k, late

    So a callback that comes too late means a break before the block `count` places after its own.
    """

    def __init__(self, count: int, block_samples: int, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._block_s = block_samples / rate_hz
        self._slack_s = (count - 1) * self._block_s
        self._full_at_s = float("inf")  # when the transfers in flight will all be full
        self._lost_s = deque([0.0] * count)  # before each transfer in flight
        self._doubtful = deque([False] * count)
        self._lateness_s: list[float] = []  # of each block since a doubt was upheld

    def lost_before(self, now_s: float) -> int:
        """Samples lost before the block whose callback is running. Call it once for each."""
        lost_s, doubtful = self._lost_s.popleft(), self._doubtful.popleft()
        late_s = now_s + self._slack_s - self._full_at_s
        if doubtful and not lost_s:
            if any(self._lost_s):  # a later loss has reset the clock that could have cleared it
                lost_s = _ON_TIME_S
            elif late_s > _ON_TIME_S:
                lost_s = _ON_TIME_S if self._lateness_s else late_s
                self._lateness_s = self._lateness_s or [late_s]
        if self._lateness_s:
            self._settle(late_s)
        # The previous transfer went back at some moment up to now, and that may have been too
        # late. If so, the block that it brings will be late too.
        self._doubtful[-1] = now_s > self._full_at_s - self._block_s
        self._doubtful.append(False)
        self._lost_s.append(max(0.0, now_s - self._full_at_s))
        full_at_s = min(max(self._full_at_s, now_s), now_s + self._slack_s)
        self._full_at_s = full_at_s + self._block_s * (1 + _DRIFT)
        return max(1, round(lost_s * self._rate_hz)) if lost_s else 0

    def _settle(self, late_s: float) -> None:
        """A late callback passes, but lost samples make every later block late. Forgive that."""
        self._lateness_s.append(late_s)
        if len(self._lateness_s) > 8:
            self._full_at_s += max(0.0, min(self._lateness_s))
            self._lateness_s = []


class Pace:
    """How far a stream has fallen behind the best pace that it ever kept."""

    def __init__(self, rate_hz: float) -> None:
        self._sample_s = (1 + _DRIFT) / rate_hz
        self._due_s = float("inf")

    def behind_s(self, samples: int, now_s: float) -> float:
        """`samples` more have been accounted for by `now_s`."""
        self._due_s = min(self._due_s + samples * self._sample_s, now_s)
        return now_s - self._due_s
