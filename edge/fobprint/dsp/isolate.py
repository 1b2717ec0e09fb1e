"""A channel and a suspicion in; one press out, or the reason why there is none."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fobprint.dsp.channelize import Channel, Spectrum, turn, wrap
from fobprint.dsp.demodulate import demodulate
from fobprint.dsp.fixed import SAMPLES
from fobprint.dsp.floor import middle
from fobprint.dsp.pulses import Runs, covered, regularity, run_sums, shortest, tone_cycles
from fobprint.dsp.ticks import Ticks
from fobprint.dsp.tones import Scene
from fobprint.records import CHANNEL_RATE_HZ, LEAD_IN_S, SILENCE_S, SPAN_S, Complexes, Press

FEWEST_RUNS = 4
SHORTEST_S = 1.5e-3
LEAST_CONTRAST = 8.0
SURE_CONTRAST = 100.0
LEAST_ENERGY = 150.0  # of all pulses together, over the noise density
LEAST_PULSE = 7.0  # the same for one short pulse; a run made of noise has about 3
LEAST_REGULARITY = 0.2
SPAN_SLACK_S = 2e-3  # a span may end this much early rather than wait for one more tick
TAIL_S = 0.5e-3
OTHER_TRANSMITTER_HZ = 4e3  # pulses this far apart, with none between, come from two radios


class Suspicion(NamedTuple):
    low_hz: float
    high_hz: float
    from_s: float
    to_s: float
    floor_per_hz: float
    taken_hz: Sequence[float] = ()  # carriers nearby whose press has already been reported


class Wait(NamedTuple):
    """The press began later than its first hit, so its span is still open."""

    until_s: float


class Found(NamedTuple):
    press: Press
    width_hz: float
    beside: tuple[float, float] | None  # offset and start of a second transmitter in its band


def isolate(ticks: Ticks, channel: Channel, clue: Suspicion, final: bool) -> Found | Wait | str:
    samples, zero_s = channel.samples(clue.from_s, clue.to_s)
    if len(samples) < channel.rate_hz * SHORTEST_S:
        return "too_short"
    if not np.isfinite(samples.sum()):
        return "not_finite"
    scene = Scene(samples, channel.rate_hz, clue.low_hz, clue.high_hz)
    spectrum = Spectrum(samples, channel.rate_hz)
    keying = demodulate(spectrum, scene, scene.tones_hz(spectrum))
    if keying is None or keying.contrast < LEAST_CONTRAST:
        return "noise"
    tones_hz, runs, power, contrast = keying
    centre_hz = spectrum.nearest_hz(sum(tones_hz) / len(tones_hz))
    iq = spectrum.band(centre_hz, 1)
    runs, beside = _without_clicks(runs, len(tones_hz) == 2), None
    if len(tones_hz) == 1 and len(runs) >= FEWEST_RUNS:
        runs, beside = _one_transmitter(iq, runs, [hz - centre_hz for hz in clue.taken_hz])
    runs = _first_press(runs, len(iq))
    if len(runs):
        first_s, last_s = (zero_s + edge / CHANNEL_RATE_HZ for edge in (runs[0, 0], runs[-1, 1]))
        until_s = min(first_s + SPAN_S, last_s + SILENCE_S) - SPAN_SLACK_S
        if ticks.now_s < until_s and not final:
            return Wait(until_s)
    runs = runs[runs[:, 0] < runs[:1, 0] + (SPAN_S - SPAN_SLACK_S) * CHANNEL_RATE_HZ]
    if len(runs) < FEWEST_RUNS or len(np.unique(runs[:, 2])) < len(tones_hz):
        return "unmodulated"
    if scene.share_under(runs, power) > 0.6:
        return "echo"  # on only when something stronger is: a skirt, a harmonic, a burst of noise
    if power * np.diff(runs[:, :2]).sum() < LEAST_ENERGY * scene.noise_per_hz * CHANNEL_RATE_HZ:
        return "noise"
    if power * shortest(runs) < LEAST_PULSE * scene.noise_per_hz_during(runs) * CHANNEL_RATE_HZ:
        return "noise"
    crowded = scene.is_crowded(tones_hz, *(runs[[0, -1], [0, 1]] / CHANNEL_RATE_HZ))
    cut = _Cut(iq, runs, centre_hz, tones_hz, scene.noise_per_hz)
    press = cut.press(ticks, zero_s, clue.floor_per_hz, "collision" if crowded or beside else None)
    if not (beside or clue.taken_hz) and abs(cut.shift_hz) > 6e3 + (clue.high_hz - clue.low_hz):
        return "echo"  # the tone within these runs is not the one that was listened to
    if refusal := _refusal(press, contrast):
        return refusal
    width_hz = 2 * press.deviation_hz + 1.6 * CHANNEL_RATE_HZ / shortest(runs)
    if beside:
        beside = (centre_hz + beside[0], zero_s + beside[1])
    return Found(press, width_hz, beside)


def _refusal(press: Press, contrast: float) -> str | None:
    lengths = press.runs[:, 1] - press.runs[:, 0]
    if press.duration_s < SHORTEST_S:
        return "too_short"
    if press.clipped > 0.3 and press.level_dbfs < -12:
        return "echo"  # too weak to have clipped by itself: a harmonic of what did
    if press.modulation == "fsk" and press.deviation_hz < 500:
        return "unmodulated"
    if press.modulation == "ook" and lengths.sum() > 0.9 * press.duration_s * CHANNEL_RATE_HZ:
        return "unmodulated"  # a line with a few dropouts
    if contrast < SURE_CONTRAST and regularity(lengths) < LEAST_REGULARITY:
        return "noise"
    return None


def _without_clicks(runs: Runs, fsk: bool) -> Runs:
    if len(runs) < FEWEST_RUNS:
        return runs
    lengths = runs[:, 1] - runs[:, 0]
    # The length that a twentieth of the on-time falls under: clicks add up to less than that.
    ordered = np.sort(lengths)
    typical = ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 20)]
    typical = min(typical, 1e-3 * CHANNEL_RATE_HZ)
    # A run that starts nothing is likelier to be noise, so it must be of full length.
    ahead = 3 if fsk else 1
    alone = np.append(runs[ahead:, 0] - runs[:-ahead, 1] > 4 * typical, np.zeros(ahead, bool))
    alone &= np.append(True, runs[1:, 0] - runs[:-1, 1] > typical / 2)
    return runs[lengths >= typical * np.where(alone, 1.5 if fsk else 0.7, 0.3)]


def _first_press(runs: Runs, length: int) -> Runs:
    """The first group of runs, parted from the rest by silence, that is or may become a press."""
    silence = SILENCE_S * CHANNEL_RATE_HZ
    for group in np.split(runs, np.flatnonzero(runs[1:, 0] - runs[:-1, 1] >= silence) + 1):
        if len(group) >= FEWEST_RUNS or (len(group) and length - group[-1, 1] < silence):
            return group
    return runs[:0]


def _one_transmitter(
    iq: Complexes, runs: Runs, taken_hz: list[float]
) -> tuple[Runs, tuple[float, float] | None]:
    """Sort OOK pulses by their own frequency; keep the first group, and point at the next."""
    lag = int(np.clip(shortest(runs) / 3, 1, 8))
    steps = run_sums(iq[lag:] * iq[:-lag].conj(), np.minimum(runs, len(iq) - lag - 1))
    hz = np.angle(steps) * (CHANNEL_RATE_HZ / (2 * np.pi * lag))
    order = np.argsort(hz)
    parts = np.split(order, np.flatnonzero(np.diff(hz[order]) > OTHER_TRANSMITTER_HZ) + 1)
    groups = []
    for part in sorted(map(np.sort, parts), key=lambda part: int(part[0])):
        # Noise scatters one transmitter's pulses widely, and leaves gaps between them by chance.
        tight = len(part) >= FEWEST_RUNS and middle(np.abs(np.diff(hz[part]))) < 1e3
        if tight:
            groups.append((middle(hz[part]), part))
    free = [g for g in groups if all(abs(g[0] - hz) > OTHER_TRANSMITTER_HZ for hz in taken_hz)]
    # One carrier that wanders leaves gaps too, but none much wider than its own spread.
    spread_hz = max((float(np.ptp(np.sort(hz[part])[1:-1])) for _, part in groups), default=0.0)
    if len(groups) < 2 or not free or np.ptp([hz for hz, _ in groups]) < 2 * spread_hz:
        return runs[:0] if taken_hz and not free else runs, None
    beside = [(hz, runs[part[0], 0] / CHANNEL_RATE_HZ) for hz, part in free[1:]]
    return runs[free[0][1]], beside[0] if beside else None


class _Cut:
    """The span alone, centred on its carrier, with its level measured."""

    def __init__(
        self, iq: Complexes, runs: Runs, centre_hz: float, tones_hz: list[float], per_hz: float
    ) -> None:
        self._lead = min(int(runs[0, 0]), round(LEAD_IN_S * CHANNEL_RATE_HZ))
        self._first = int(runs[0, 0]) - self._lead
        end = min(runs[-1, 1] + TAIL_S * CHANNEL_RATE_HZ, runs[0, 0] + SPAN_S * CHANNEL_RATE_HZ)
        iq = iq[self._first : int(end)]
        self._runs = runs = np.minimum(
            runs - np.array([self._first, self._first, 0], "i4"), len(iq)
        )
        cycles = [tone_cycles(iq, runs[runs[:, 2] == tone]) for tone in range(len(tones_hz))]
        shift = sum(cycles) / len(cycles)
        self._iq = iq * turn(np.arange(len(iq)) * -shift)
        self.shift_hz = shift * CHANNEL_RATE_HZ
        self._offset_hz = centre_hz + self.shift_hz
        self._deviation_hz = (cycles[-1] - cycles[0]) / 2 * CHANNEL_RATE_HZ
        self._fsk, self._per_hz = len(tones_hz) == 2, per_hz
        self._pulse = shortest(runs)
        self._on = covered(runs, len(iq), trim=0 if self._fsk else int(self._pulse / 8))
        self._power = self._tone_power()

    def _tone_power(self) -> float:
        """Power that stays in step over a quarter of a pulse; noise and other tones do not."""
        lag = int(np.clip(self._pulse / 4, 2, 16))
        total, count = 0.0, 0
        for tone in np.unique(self._runs[:, 2]):
            own = covered(self._runs[self._runs[:, 2] == tone], len(self._iq), int(self._pulse / 8))
            inside = self._iq * own
            total += float(np.abs(np.vdot(inside[:-lag], inside[lag:])))
            count += int(np.count_nonzero(own[:-lag] & own[lag:]))
        return max(total / max(count, 1), 1e-30)

    def press(self, ticks: Ticks, zero_s: float, floor_per_hz: float, flaw: str | None) -> Press:
        zero_s += self._first / CHANNEL_RATE_HZ
        band_hz = 2 * CHANNEL_RATE_HZ / self._pulse
        return Press(
            iq=SAMPLES.quantize(self._iq * np.float32(self._power**-0.5)).astype("i2", copy=False),
            lead=self._lead,
            start_s=zero_s + self._lead / CHANNEL_RATE_HZ,
            duration_s=int(self._runs[-1, 1] - self._lead) / CHANNEL_RATE_HZ,
            carrier_hz=ticks.center_hz + wrap(self._offset_hz, ticks.rate_hz),
            center_hz=ticks.center_hz,
            modulation="fsk" if self._fsk else "ook",
            deviation_hz=self._deviation_hz,
            level_dbfs=10 * math.log10(self._power),
            snr_db=10 * math.log10(self._power / (self._per_hz * band_hz)),
            noise=self._per_hz * CHANNEL_RATE_HZ / self._power,
            floor=min(self._per_hz, floor_per_hz) * CHANNEL_RATE_HZ / self._power,
            clipped=self._clipped(ticks, zero_s),
            runs=self._runs,
            flaw=flaw,
        )

    def _clipped(self, ticks: Ticks, zero_s: float) -> float:
        on = np.flatnonzero(self._on)
        times_s = zero_s + on[np.linspace(0, len(on) - 1, 256).astype(int)] / CHANNEL_RATE_HZ
        numbers, places = np.divmod((times_s * ticks.rate_hz).astype(int), ticks.size)
        numbers = numbers.clip(ticks.oldest, ticks.count - 1)
        raw = np.concatenate(
            [ticks[n][places[numbers == n]] for n in sorted(set(numbers.tolist()))]
        )
        return float(ticks.at_full_scale(raw).mean())
