"""The open-set gate behind every model: a press's vector in, a ruling out. No I/O.

Invariants
1. Only `_identity` can accept, and only when every comparison in it holds. A NaN fails them all.
2. A flawed press is never accepted, nor one that fits a revoked fob or a neighbour about as well.
3. The carrier never suffices: the hardware's own evidence has a limit of its own.

It asks in order: good enough to judge; like an enrolled fob's speech; close enough to one fob.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from fobprint.decide.cues import cue_margins
from fobprint.decide.evidence import KINDS, Vector
from fobprint.decide.profiles import MOST_CARRIER_COST, Fits, Profiles, fit, speaks_like
from fobprint.records import Evidence, Outcome

Role = Literal["fob", "neighbour", "revoked"]

CARRIER_SHARE = 0.3  # of the threshold, which only the carrier or surplus evidence can supply
WORST_MISFIT = 9.0  # in any one kind of evidence, however good the rest
NEAR_MISS = 1.0
CLEAR_LEAD = 1.0  # over a transmitter that must not be accepted
FAILING = -1.0  # a kind of evidence that speaks ten to one against the fob


class Transmitter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    role: Role
    threshold: float


class Ruling(NamedTuple):
    verdict: Outcome
    reason: str
    fob: str | None = None
    nearest: str | None = None
    score: float | None = None
    threshold: float | None = None
    evidence: dict[str, Evidence] = {}  # noqa: RUF012


class Gate(NamedTuple):
    transmitters: Sequence[Transmitter]
    profiles: Profiles
    min_level_dbfs: float | None = None

    def rule(self, vector: Vector, claim: str | None = None) -> Ruling:
        """With a `claim`, no other fob is considered."""
        wanted = np.array([t.role != "fob" or claim in (None, t.name) for t in self.transmitters])
        alike = speaks_like(self.profiles, vector, timed=not vector.flaw)
        profiles = self.profiles.pick(alike & wanted[self.profiles.owner])
        if not len(profiles):
            return (
                Ruling("unsure", vector.flaw)
                if vector.flaw
                else Ruling("unrelated", "other_traffic")
            )
        fits = fit(profiles, vector)
        order = np.argsort(-fits.likelihood).tolist()
        owners = [self.transmitters[owner] for owner in profiles.owner]
        nearest = next((row for row in order if owners[row].role == "fob"), None)
        name = None if nearest is None else owners[nearest].name
        if vector.flaw:
            return Ruling("unsure", vector.flaw, nearest=name)
        barred = next((row for row in order if owners[row].role != "fob"), None)
        if barred is not None and (known := _barred(fits, barred, owners[barred], nearest)):
            return known._replace(nearest=None if known.verdict == "unrelated" else name)
        if nearest is None:
            return Ruling("unrelated", "other_traffic")
        # Of one fob's profiles the kindest counts: a press need only be like one of its seasons.
        rows = [row for row in order if owners[row] is owners[nearest]]
        row = max(rows, key=lambda row: _total(fits, row))
        return self._identity(vector, fits, row, profiles, owners[row])

    def _identity(
        self, vector: Vector, fits: Fits, row: int, profiles: Profiles, fob: Transmitter
    ) -> Ruling:
        score, hardware = _total(fits, row), float(fits.scores[row].sum())
        hardware_limit = fob.threshold - CARRIER_SHARE
        cues = cue_margins(vector, profiles.cue_ranges[row])
        checks = {
            "hardware": (hardware, hardware_limit),
            "fit": (-float(fits.misfit[row].max()), -WORST_MISFIT),
            **{name: (margin, 0.0) for name, margin in cues.items()},
        }
        passed = score >= fob.threshold and all(value >= limit for value, limit in checks.values())
        checks["carrier"] = (float(fits.carrier[row]), min(fob.threshold - hardware, CARRIER_SHARE))
        for kind, value, misfit in zip(KINDS, fits.scores[row], fits.misfit[row], strict=True):
            if misfit > 1e-3:  # else this press does not have it. Surplus elsewhere forgives it.
                checks[kind] = (value, min(FAILING, value) if passed else FAILING)
        evidence = {
            k: Evidence(round(float(v), 3), round(float(m), 3)) for k, (v, m) in checks.items()
        }
        judged = Ruling("reject", "", None, fob.name, round(score, 3), fob.threshold, evidence)
        if passed and not vector.level_dbfs >= (self.min_level_dbfs or -np.inf):
            return judged._replace(verdict="unsure", reason="too_far")
        if passed:
            reason = "match" if fits.carrier[row] > -MOST_CARRIER_COST / 2 else "match_drifted"
            return judged._replace(verdict="accept", reason=reason, fob=fob.name)
        if min(cues.values()) < 0 and hardware > hardware_limit - 2 * NEAR_MISS:
            return judged._replace(reason="replay_signs")
        if fits.typical[row] < hardware_limit and score > fits.typical[row] - NEAR_MISS / 2:
            return judged._replace(verdict="unsure", reason="weak_evidence")
        close = min(score, hardware + CARRIER_SHARE) > fob.threshold - NEAR_MISS
        return judged._replace(reason="near_miss" if close else "other_unit")


def _total(fits: Fits, row: int) -> float:
    return float(fits.scores[row].sum() + fits.carrier[row])


def _barred(fits: Fits, row: int, owner: Transmitter, nearest: int | None) -> Ruling | None:
    """The ruling on a press that may be from a neighbour or a revoked fob."""
    lead = np.inf if nearest is None else fits.likelihood[row] - fits.likelihood[nearest]
    if lead < -CLEAR_LEAD or _total(fits, row) < owner.threshold - 3 * NEAR_MISS:
        return None if lead < 0 or nearest is None or _total(fits, nearest) < 0 else _AMBIGUOUS
    if lead < 0:
        return _AMBIGUOUS
    if owner.role == "neighbour":
        return Ruling("unrelated", "neighbour")
    return Ruling("reject", "revoked", score=round(_total(fits, row), 3), threshold=owner.threshold)


_AMBIGUOUS = Ruling("unsure", "ambiguous")
