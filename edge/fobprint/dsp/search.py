"""The search for presses through one unbroken run of samples. Times count from its first sample.

Each hit of the survey is either explained by a claim, or waits. The oldest waiting hit opens a
channel. When its span ends the channel is examined once, and what it held claims its band for as
long as hits keep coming there, so that a held button is one press. On a fast stream, the sentry
stands in for the survey while nothing is going on.
"""

import math
from collections import Counter
from dataclasses import dataclass, field

from fobprint.dsp.channelize import Channel, wrap
from fobprint.dsp.claims import FAINT_DELAY_S, LONGEST_PAUSE_S, Claim, Claims
from fobprint.dsp.floor import EPOCH_TICKS
from fobprint.dsp.isolate import SPAN_SLACK_S, Found, Suspicion, Wait, isolate
from fobprint.dsp.sentry import LOOK_BACK_S, ROUND, Sentry
from fobprint.dsp.survey import Hit, Survey
from fobprint.dsp.tape import Tape
from fobprint.dsp.ticks import Samples, Ticks
from fobprint.records import SILENCE_S, SPAN_S, Block, Press

NEAR_HZ = 130e3  # hits this close may be one FSK transmitter, so they are examined in turn
WANDER_HZ = 5e3  # from one hit to the next
MOST_CHANNELS = 12
LONGEST_OPEN_S = 0.3


@dataclass(eq=False)
class _Watch:
    """An open channel, waiting for its span to end."""

    seed: Hit
    tape: Tape
    last_s: float  # of any hit near it
    taken_hz: list[float] = field(default_factory=list)
    until_s: float | None = None
    next_s: float = math.inf  # where the next press begins, if that is already known

    @property
    def due_s(self) -> float:
        span_end_s = self.seed.first_s + SPAN_S - SPAN_SLACK_S
        return min(self.until_s or min(span_end_s, self.last_s + SILENCE_S), self.next_s)

    def hear(self, hit: Hit) -> None:
        if hit.first_s > self.last_s + SILENCE_S and not (hit.faint or self.seed.faint):
            self.next_s = min(self.next_s, hit.first_s - 1e-3)
        elif hit.first_s < self.next_s:
            self.last_s = max(self.last_s, hit.last_s)


class Search:
    def __init__(self, first: Block, ignored: Counter[str]) -> None:
        self.ticks = Ticks(first)
        self.survey = Survey(self.ticks)
        self.claims = Claims(self.ticks.rate_hz)
        self._sentry = Sentry(self.ticks, self.survey.floor) if self.survey.is_sparse else None
        self._ignored = ignored
        self._early: list[Samples] | None = []
        self._hits: list[Hit] = []
        self._watches: list[_Watch] = []

    def feed(self, block: Block) -> list[Press]:
        ticks = list(self.ticks.cut(block))
        if self._early is None:
            return self._steps(ticks)
        self._early += ticks
        return self._begin() if len(self._early) >= EPOCH_TICKS else []

    def finish(self) -> list[Press]:
        presses = self._begin()
        if self._sentry:
            presses += self._survey(self._sentry.hand_back())
        if len(rest := self.ticks.rest()):
            presses += self._survey([rest])
        return presses + self._resolve(final=True)

    def _begin(self) -> list[Press]:
        early, self._early = self._early or [], None
        self.survey.prime(early[:EPOCH_TICKS])
        return self._steps(early)

    def _steps(self, ticks: list[Samples]) -> list[Press]:
        if (sentry := self._sentry) is None:
            return self._survey(ticks)
        presses = []
        while ticks := sentry.watch(ticks) if sentry.on_duty else ticks:
            count = ROUND - self.ticks.count % ROUND
            presses += self._survey(ticks[:count])
            ticks = ticks[count:]
            if not self._watches and sentry.is_due():
                self.survey.forget()
                sentry.take_over(in_vain=not self.claims.hear_a_press(sentry.alarm_s - LOOK_BACK_S))
        return presses

    def _survey(self, ticks: list[Samples]) -> list[Press]:
        presses = []
        for hits in self.survey.hits(ticks):
            if hits and self._sentry:
                self._sentry.wait_out(max(hits, key=lambda hit: hit.power))
            for hit in hits:
                if not self.claims.take(hit):
                    self._hits.append(hit)
                    self._place(hit)
            if self._watches:
                presses += self._resolve(final=False)
        return presses

    def _apart_hz(self, one: Hit, other: Hit) -> float:
        return abs(wrap(one.offset_hz - other.offset_hz, self.ticks.rate_hz))

    def _place(self, hit: Hit) -> None:
        """Give a waiting hit to the watches near it, or one of its own."""
        near = [watch for watch in self._watches if self._apart_hz(hit, watch.seed) <= NEAR_HZ]
        for watch in near:
            watch.hear(hit)
        if not near and len(self._watches) < MOST_CHANNELS:
            self._watch(hit)

    def _watch(self, seed: Hit) -> _Watch:
        from_s = seed.first_s - LONGEST_PAUSE_S - (FAINT_DELAY_S if seed.faint else 0)
        from_s = max(from_s, self.claims.quiet_since_s(seed))
        channel = Channel(self.ticks, seed.offset_hz, from_s, self.survey.floor.dc)
        self._watches.append(_Watch(seed, Tape(channel), seed.last_s))
        return self._watches[-1]

    def _resolve(self, final: bool) -> list[Press]:
        presses, now_s = [], self.ticks.now_s
        while due := [watch for watch in self._watches if final or now_s >= watch.due_s]:
            presses += self._examine(max(due, key=lambda watch: watch.seed.power), final)
            fresh = [hit for hit in self._hits if now_s - hit.first_s < LONGEST_OPEN_S + 0.05]
            if len(self._watches) >= MOST_CHANNELS - 1 and len(fresh) < len(self._hits):
                self._ignored["band_too_busy"] += len(self._hits) - len(fresh)
            self._hits = fresh
            for hit in fresh:
                self._place(hit)
        for watch in self._watches:
            watch.tape.catch_up()
        return presses

    def _trail(self, seed: Hit, hits: list[Hit]) -> list[Hit]:
        """The hits that continue `seed` in small steps of frequency."""
        trail, step_hz = [seed], max(0.6 * self.survey.bin_hz, WANDER_HZ)
        leader = seed
        for hit in hits:
            if self._apart_hz(hit, leader) < step_hz:
                trail.append(hit)
                leader = hit if hit.power > leader.power / 4 else leader
        return trail

    def _louder(self, seed: Hit, power: float, hits: list[Hit]) -> Hit | None:
        """The first hit of a much stronger signal: beside `seed`, or in its band but well after."""
        near = [hit for hit in hits if self._apart_hz(hit, seed) <= NEAR_HZ]
        loudest = max(near, key=lambda hit: hit.power, default=seed)
        beside = loudest.power > 3 * power
        least = max(loudest.power / 8, power if beside else 0)
        own = (h for h in near if self._apart_hz(h, loudest) < self.survey.bin_hz)
        first = next((hit for hit in own if hit.power > least), seed)
        after = seed.power < least and first.first_s > seed.first_s + LONGEST_PAUSE_S
        return first if beside or after else None

    def _suspicion(self, watch: _Watch, trail: list[Hit], power: float) -> Suspicion:
        seed_hz = watch.seed.offset_hz
        strong = (hit for hit in trail if hit.power >= power / 4)
        band_hz = [seed_hz + wrap(hit.offset_hz - seed_hz, self.ticks.rate_hz) for hit in strong]
        floor_per_hz = self.survey.quietest_per_hz(seed_hz)
        doubt_hz = max(0.6 * self.survey.bin_hz - 3e3, 0)  # beyond what `isolate` allows anyway
        low_hz, high_hz = min(band_hz) - doubt_hz, max(band_hz) + doubt_hz
        return Suspicion(low_hz, high_hz, watch.next_s, floor_per_hz, watch.taken_hz)

    def _examine(self, watch: _Watch, final: bool) -> list[Press]:
        hits = [hit for hit in self._hits if hit.first_s < watch.next_s]
        seed, trail = watch.seed, self._trail(watch.seed, hits)
        power = max(hit.power for hit in trail)
        if not watch.taken_hz and (louder := self._louder(seed, power, hits)):
            self._watches.remove(watch)  # it may be only a skirt, so the louder one goes first
            self._watch(louder)
            return []
        final = final or self.ticks.now_s > min(seed.first_s + LONGEST_OPEN_S, watch.next_s)
        result = isolate(self.ticks, watch.tape, self._suspicion(watch, trail, power), final)
        if isinstance(result, Wait):
            watch.until_s = result.until_s
            return []
        self._watches.remove(watch)
        examined = set(trail)
        self._hits = [hit for hit in self._hits if hit not in examined]
        if isinstance(result, Found):
            return self._report(result, watch, trail)
        self._ignored[result] += 1
        if result == "echo" and self.claims.hear_a_press(seed.first_s):
            claim = Claim(seed.offset_hz, self.survey.bin_hz, seed.first_s, trail[-1].last_s, power)
            self._hits = self.claims.add(claim, self._hits, self.ticks.now_s)
        else:
            self.survey.learn_line(seed.offset_hz)
        return []

    def _report(self, found: Found, watch: _Watch, trail: list[Hit]) -> list[Press]:
        press = found.press
        claim = Claim(
            offset_hz=press.carrier_hz - press.center_hz,
            reach_hz=found.width_hz / 2 + 1.2 * self.survey.bin_hz,
            first_s=press.start_s - 1e-3,
            last_s=press.start_s + press.duration_s,
            power=10 ** (press.level_dbfs / 10) * self.survey.tone_gain,
            press=press,
        )
        known = self.claims.know(claim, beside_one=bool(watch.taken_hz))
        if found.beside and not known:
            other = self._watch(Hit(*found.beside, self.ticks.now_s, claim.power, faint=False))
            other.taken_hz = [*watch.taken_hz, claim.offset_hz]
        later = [hit for hit in trail if hit.first_s > claim.last_s and hit is not watch.seed]
        if press.modulation == "ook" and not found.beside and not watch.taken_hz:
            own = [h for h in trail if h.first_s <= claim.last_s and h.power > claim.power / 4]
            claim.offset_hz = own[-1].offset_hz if own else claim.offset_hz  # where it has got to
        self._hits = self.claims.add(claim, self._hits + later, self.ticks.now_s)
        return [] if known else [press]
