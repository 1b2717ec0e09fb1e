"""Which presses are the fob's, before there is a model to say.

The fob is the transmitter that answers the prompt: the first to be heard several times in quick
succession. Sensors send minutes apart, and a neighbour once or twice.
"""

from collections.abc import Sequence
from statistics import median

import numpy as np

from fobprint.records import Press
from fobprint.service.capture_clips import end_s

VOTES = 3
VOTE_WINDOW_S = 25.0
_REPEAT_S = 0.2  # fobs repeat after up to 150 ms, and no thumb is as quick
_WANDER_HZ = 25e3
_CHANNEL_SPACING_HZ = (150e3, 2e6)
_TIMING_RATIO = 1.3
_WEAKER_DB = 20.0
_CHANNEL_LEVEL_DB = 6.0


def is_repeat(press: Press, before: Press) -> bool:
    """Whether the same push of the button sent both."""
    return press.start_s - end_s(before) < _REPEAT_S


def belongs(press: Press, voice: Sequence[Press]) -> bool:
    """Whether `press` sounds like the transmitter that sent `voice`."""
    if not voice or press.modulation != voice[0].modulation:
        return False
    ratio = _short_pulse(press) / median(map(_short_pulse, voice))
    if not 1 / _TIMING_RATIO < ratio < _TIMING_RATIO:
        return False
    louder_db = press.level_dbfs - median(other.level_dbfs for other in voice)
    away_hz = min(abs(press.carrier_hz - other.carrier_hz) for other in voice)
    if away_hz < _WANDER_HZ:
        return abs(louder_db) < _WEAKER_DB
    another_channel = _CHANNEL_SPACING_HZ[0] < away_hz < _CHANNEL_SPACING_HZ[1]
    return another_channel and abs(louder_db) < _CHANNEL_LEVEL_DB


def _short_pulse(press: Press) -> float:
    """In samples. Unlike the mean, it does not depend on the payload."""
    lengths = press.runs[:, 1] - press.runs[:, 0]
    return max(1.0, float(np.percentile(lengths, 15))) if len(lengths) else 1.0


def voices(presses: Sequence[Press]) -> list[list[Press]]:
    """`presses` by transmitter, the likeliest to be the fob first."""
    found: list[list[Press]] = []
    for press in presses:
        if voice := next((voice for voice in found if belongs(press, voice)), None):
            voice.append(press)
        else:
            found.append([press])
    return sorted(found, key=lambda v: (-len(push_times_s(v)), -max(p.level_dbfs for p in v)))


def push_times_s(voice: Sequence[Press]) -> list[float]:
    pairs = zip([None, *voice], voice, strict=False)
    return [press.start_s for before, press in pairs if not (before and is_repeat(press, before))]


def answers(voice: Sequence[Press], votes: int) -> bool:
    times_s = push_times_s(voice)
    return len(times_s) >= votes and times_s[-1] - times_s[-votes] < VOTE_WINDOW_S
