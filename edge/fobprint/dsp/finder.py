"""Blocks in, presses out.

Each hit of the survey is either explained by a press that is already known, or waits. The oldest
waiting hit opens a channel. When its span ends the channel is examined once, and what it held
claims its band for as long as hits keep coming there, so that a held button is one press.
"""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fobprint.dsp.channelize import Channel, wrap
from fobprint.dsp.floor import EPOCH_TICKS
from fobprint.dsp.isolate import SPAN_SLACK_S, Found, Suspicion, Wait, isolate
from fobprint.dsp.survey import Hit, Survey
from fobprint.dsp.ticks import Samples, Ticks
from fobprint.records import SILENCE_S, SPAN_S, Block, Press

NEAR_HZ = 130e3  # hits this close may be one FSK transmitter, so they are examined in turn
LONGEST_PAUSE_S = 0.022  # within a press; longer quiet shows that lost samples held none of it
FAINT_DELAY_S = 0.08  # how long a faint signal can take to raise a hit
MOST_CHANNELS = 12
LONGEST_OPEN_S = 0.3


@dataclass
class _Claim:
    """A band in which hits belong to something already dealt with."""

    offset_hz: float
    reach_hz: float
    first_s: float
    last_s: float
    power: float
    follows: bool  # a lone carrier may wander
    is_press: bool = True

    def takes(self, hit: Hit, rate_hz: float) -> bool:
        away_hz = wrap(hit.offset_hz - self.offset_hz, rate_hz)
        patience_s = SILENCE_S + (FAINT_DELAY_S if hit.faint else 0)
        if abs(away_hz) > self.reach_hz:  # keying spreads power that falls as 1 / distance squared
            skirt = self.power * (self.reach_hz / away_hz) ** 2 / 4
            return hit.power < skirt and self.first_s < hit.last_s < self.last_s + 0.01
        if hit.first_s > self.last_s + patience_s:
            return False
        if hit.power > 30 * self.power and not hit.faint:
            return False  # a much stronger newcomer is a press of its own
        if hit.power > self.power / 60:  # an oscillator's leak must not keep the claim alive
            self.last_s = max(self.last_s, hit.last_s)
            self.power = max(hit.power, 0.98 * self.power)
            self.offset_hz += away_hz / 2 if self.follows and hit.power > self.power / 4 else 0
        return True


@dataclass
class _Watch:
    """An open channel, waiting for its span to end."""

    seed: Hit
    channel: Channel
    from_s: float
    taken_hz: list[float] = field(default_factory=list)
    until_s: float | None = None


class _Stretch:
    """The search through one unbroken run of samples. Its times count from its first sample."""

    def __init__(self, first: Block, ignored: Counter[str]) -> None:
        self.ticks = Ticks(first)
        self.survey = Survey(self.ticks)
        self.claims: list[_Claim] = []
        self._ignored = ignored
        self._early: list[Samples] | None = []
        self._hits: list[Hit] = []
        self._watches: list[_Watch] = []

    def feed(self, block: Block) -> list[Press]:
        presses = []
        for tick in self.ticks.cut(block):
            if self._early is None:
                presses += self._step(tick)
            else:
                self._early.append(tick)
                if len(self._early) == EPOCH_TICKS:
                    presses += self._begin()
        return presses

    def finish(self) -> list[Press]:
        presses = self._begin()
        if len(rest := self.ticks.rest()):
            presses += self._step(rest)
        return presses + self._resolve(final=True)

    def _begin(self) -> list[Press]:
        early, self._early = self._early or [], None
        self.survey.prime(early)
        return [press for tick in early for press in self._step(tick)]

    def _step(self, tick: Samples) -> list[Press]:
        start_s = self.ticks.now_s
        for hit in self.survey.hits(self.ticks.keep(tick), start_s):
            if not sum(claim.takes(hit, self.ticks.rate_hz) for claim in self.claims):
                self._hits.append(hit)
        return self._resolve(final=False) if self._hits or self._watches else []

    def _apart_hz(self, one_hz: float, other_hz: float) -> float:
        return abs(wrap(one_hz - other_hz, self.ticks.rate_hz))

    def _resolve(self, final: bool) -> list[Press]:
        presses = []
        while True:
            self._open_watches()
            due = [w for w in self._watches if final or self.ticks.now_s >= self._due_s(w)]
            if not due:
                break
            presses += self._examine(due[0], final)
        for watch in self._watches:
            watch.channel.catch_up()
        return presses

    def _open_watches(self) -> None:
        now_s = self.ticks.now_s
        while self._hits and now_s - self._hits[0].first_s > LONGEST_OPEN_S + 0.05:
            del self._hits[0]
            if len(self._watches) >= MOST_CHANNELS:
                self._ignored["band_too_busy"] += 1
        for hit in self._hits:
            if len(self._watches) < MOST_CHANNELS and all(
                self._apart_hz(hit.offset_hz, w.seed.offset_hz) > NEAR_HZ for w in self._watches
            ):
                self._watch(hit)

    def _watch(self, seed: Hit) -> _Watch:
        from_s = seed.first_s - LONGEST_PAUSE_S - (FAINT_DELAY_S if seed.faint else 0)
        for claim in self.claims:  # never look back into the press before
            same_band = self._apart_hz(seed.offset_hz, claim.offset_hz) < claim.reach_hz
            if same_band and claim.last_s + LONGEST_PAUSE_S < seed.first_s:
                from_s = max(from_s, claim.last_s + LONGEST_PAUSE_S)
        first = max(self.ticks.oldest, math.floor(from_s / self.ticks.tick_s))
        channel = Channel(self.ticks, seed.offset_hz, first, self.survey.floor.dc)
        self._watches.append(_Watch(seed, channel, from_s))
        return self._watches[-1]

    def _due_s(self, watch: _Watch) -> float:
        if watch.until_s is not None:
            return watch.until_s
        seed = watch.seed
        near = (h for h in self._hits if self._apart_hz(h.offset_hz, seed.offset_hz) <= NEAR_HZ)
        last_s = max((hit.last_s for hit in near), default=seed.last_s)
        return min(seed.first_s + SPAN_S - SPAN_SLACK_S, last_s + SILENCE_S)

    def _trail(self, seed: Hit) -> list[Hit]:
        """The hits that continue `seed` in small steps of frequency."""
        trail = [seed]
        for hit in self._hits:
            if self._apart_hz(hit.offset_hz, trail[-1].offset_hz) < 0.6 * self.survey.bin_hz:
                trail.append(hit)
        return trail

    def _louder(self, seed: Hit, power: float) -> Hit | None:
        """The first hit of a much stronger signal near `seed`."""
        near = [h for h in self._hits if self._apart_hz(h.offset_hz, seed.offset_hz) <= NEAR_HZ]
        loudest = max(near, key=lambda hit: hit.power, default=seed)
        if loudest.power < 3 * power:
            return None
        return next(
            hit
            for hit in near
            if hit.power > max(loudest.power / 8, power)
            and self._apart_hz(hit.offset_hz, loudest.offset_hz) < self.survey.bin_hz
        )

    def _examine(self, watch: _Watch, final: bool) -> list[Press]:
        seed, trail = watch.seed, self._trail(watch.seed)
        power = max(hit.power for hit in trail)
        if not watch.taken_hz and (louder := self._louder(seed, power)):
            self._watches.remove(
                watch
            )  # it may be just a skirt of the louder one, which goes first
            self._watch(louder)
            return []
        drifts = [wrap(h.offset_hz - seed.offset_hz, self.ticks.rate_hz) for h in trail]
        drifts = [hz for hz, hit in zip(drifts, trail, strict=True) if hit.power >= power / 4]
        low_hz, high_hz = seed.offset_hz + min(drifts), seed.offset_hz + max(drifts)
        floor_per_hz = self.survey.quietest_per_hz(seed.offset_hz)
        clue = Suspicion(low_hz, high_hz, watch.from_s, floor_per_hz, watch.taken_hz)
        final = final or self.ticks.now_s > seed.first_s + LONGEST_OPEN_S
        result = isolate(self.ticks, watch.channel, clue, final)
        if isinstance(result, Wait):
            watch.until_s = result.until_s
            return []
        self._watches.remove(watch)
        self._hits = [hit for hit in self._hits if hit not in trail]
        if isinstance(result, Found):
            return self._report(result, watch, trail)
        self._ignored[result] += 1
        self.survey.learn_line(seed.offset_hz)
        if result == "echo":
            times_s = seed.first_s, trail[-1].last_s
            self._claim(
                _Claim(seed.offset_hz, self.survey.bin_hz, *times_s, power, False, False), []
            )
        return []

    def _report(self, found: Found, watch: _Watch, trail: list[Hit]) -> list[Press]:
        press = found.press
        offset_hz = press.carrier_hz - press.center_hz
        power = 10 ** (press.level_dbfs / 10) * self.survey.tone_gain
        repeated = not watch.taken_hz and any(
            self._apart_hz(offset_hz, claim.offset_hz) < claim.reach_hz
            and press.start_s < claim.last_s
            and power < 30 * claim.power
            and claim.is_press
            for claim in self.claims
        )
        reach_hz = found.width_hz / 2 + 1.2 * self.survey.bin_hz
        first_s, end_s = press.start_s - 1e-3, press.start_s + press.duration_s
        claim = _Claim(offset_hz, reach_hz, first_s, end_s, power, press.modulation == "ook")
        later = [hit for hit in trail if hit.first_s > end_s and hit is not watch.seed]
        self._claim(claim, later)
        if found.beside and not repeated:
            beside_hz, start_s = found.beside
            other = self._watch(Hit(beside_hz, start_s, self.ticks.now_s, power, False))
            other.taken_hz = [*watch.taken_hz, offset_hz]
        return [] if repeated else [press]

    def _claim(self, claim: _Claim, more: list[Hit]) -> None:
        hits = sorted(self._hits + more, key=lambda hit: hit.first_s)
        self._hits = [hit for hit in hits if not claim.takes(hit, self.ticks.rate_hz)]
        alive = [c for c in self.claims if self.ticks.now_s - c.last_s < LONGEST_OPEN_S]
        self.claims = [*alive, claim]


class PressFinder:
    """Feed it blocks in order; each press comes out as soon as its judged span has ended."""

    def __init__(self) -> None:
        self.ignored: Counter[str] = Counter()
        self._stretch: _Stretch | None = None
        self._zero_s = 0.0
        self._after_gap = False

    @property
    def noise_floor_dbfs(self) -> float | None:
        """Noise power in the whole band."""
        stretch = self._stretch
        if stretch is None or not stretch.ticks.count:
            return None
        return 10 * math.log10(stretch.survey.floor.level)

    def feed(self, block: Block) -> list[Press]:
        presses = []
        old = self._stretch
        if old is None or not old.ticks.continues(block):
            presses = self._close(at_gap=True)
            self._after_gap = old is not None or block.gap
            self._zero_s = block.index / block.sample_rate_hz
            self._stretch = _Stretch(block, self.ignored)
            if old and (old.ticks.rate_hz, old.ticks.center_hz) == (
                block.sample_rate_hz,
                block.center_hz,
            ):
                self._stretch.claims = _carried_over(old)
        assert self._stretch is not None
        return presses + [self._placed(press) for press in self._stretch.feed(block)]

    def flush(self) -> list[Press]:
        """The stream has ended: judge what is still open."""
        return self._close(at_gap=False)

    def _close(self, at_gap: bool) -> list[Press]:
        stretch, self._stretch = self._stretch, None
        if stretch is None:
            return []
        presses = stretch.finish()
        return [
            self._placed(press, stretch.ticks.now_s if at_gap else math.inf) for press in presses
        ]

    def _placed(self, press: Press, gap_s: float = math.inf) -> Press:
        whole_span = press.start_s + SPAN_S <= gap_s
        cut = not whole_span and gap_s - press.start_s - press.duration_s < LONGEST_PAUSE_S
        cut |= self._after_gap and press.start_s < LONGEST_PAUSE_S
        flaw = "sample_gap" if cut else press.flaw
        return dataclasses.replace(press, start_s=self._zero_s + press.start_s, flaw=flaw)


def find_presses(blocks: Iterable[Block]) -> Iterator[Press]:
    """Those of a whole stream."""
    finder = PressFinder()
    for block in blocks:
        yield from finder.feed(block)
    yield from finder.flush()


def _carried_over(old: _Stretch) -> list[_Claim]:
    """A press that was going on when samples were lost must not get a second verdict."""
    going = [c for c in old.claims if old.ticks.now_s - c.last_s < LONGEST_PAUSE_S]
    return [dataclasses.replace(c, first_s=0.0, last_s=LONGEST_PAUSE_S - SILENCE_S) for c in going]
