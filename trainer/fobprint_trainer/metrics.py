"""Error rates, for training, `evaluate` and `study` alike."""

import math
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from fobprint.records import Floats

Z_95 = 1.959964


class Rate(msgspec.Struct, frozen=True):
    """A share with its 95% Wilson interval. All three are None when nothing was tried."""

    count: int
    total: int
    rate: float | None
    low: float | None
    high: float | None

    def __str__(self) -> str:
        return f"{self.count}/{self.total}" if self.total else "-"


def rate(outcomes: Iterable[bool]) -> Rate:
    flags = list(outcomes)
    count, total = int(sum(flags)), len(flags)
    if not total:
        return Rate(0, 0, None, None, None)
    centre = (count + Z_95**2 / 2) / (total + Z_95**2)
    half = Z_95 * math.sqrt(count * (total - count) / total + Z_95**2 / 4) / (total + Z_95**2)
    return Rate(count, total, count / total, max(centre - half, 0.0), min(centre + half, 1.0))


def det_curve(
    genuine: Sequence[float], strangers: Sequence[float]
) -> tuple[Floats, Floats, Floats]:
    """Thresholds, and at each the share of strangers accepted and of genuine presses rejected."""
    thresholds = np.append(np.unique([*genuine, *strangers]), np.inf)
    false_accepts = 1 - np.searchsorted(np.sort(strangers), thresholds) / len(strangers)
    return thresholds, false_accepts, np.searchsorted(np.sort(genuine), thresholds) / len(genuine)


def equal_error_rate(genuine: Sequence[float], strangers: Sequence[float]) -> float | None:
    if not len(genuine) or not len(strangers):
        return None
    _, false_accepts, false_rejects = det_curve(genuine, strangers)
    at = int(np.argmin(np.abs(false_accepts - false_rejects)))
    return float(false_accepts[at] + false_rejects[at]) / 2
