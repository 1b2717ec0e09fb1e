"""What is wrong with an enrolment, and what to record next."""

from collections.abc import Iterator, Sequence

import numpy as np

from fobprint.decide.gate import CARRIER_SHARE, Gate
from fobprint.enrolment.calibrate import Enrolled, hardware_scores

ENOUGH_PRESSES = 10
TRIED = 30


def advice(gate: Gate, presses: Sequence[Enrolled], names: Sequence[str]) -> Iterator[str]:
    limits = np.array([gate.transmitters[o].threshold for o in gate.profiles.owner]) - CARRIER_SHARE
    for index, transmitter in enumerate(gate.transmitters):
        name = transmitter.name
        if name not in names or transmitter.role != "fob":
            continue
        own = [press for press in presses if press.name == name]
        if len(own) < ENOUGH_PRESSES:
            yield (
                f"{name} has only {len(own)} presses, so it will often be turned away: "
                f"record {ENOUGH_PRESSES - len(own)} more at least, and 30 in all if you can"
            )
        if len(sessions := {press.session for press in own}) < 2:
            seem = "have no dates, so they count as" if sessions == {None} else "come from"
            yield (
                f"the presses of {name} {seem} one sitting: record more on another day, "
                "from other places and at another temperature"
            )
        tried = [press.vector for press in own[:: len(own) // TRIED + 1]]
        passes = hardware_scores(gate.profiles, tried) >= limits
        if (share := passes[:, gate.profiles.owner == index].any(axis=1).mean()) < 0.8:
            yield (
                f"only {share:.0%} of the presses of {name} hold enough evidence to be accepted: "
                "record stronger and longer ones, or choose --security relaxed"
            )
        for other, rival in enumerate(gate.transmitters):
            if other != index and passes[:, gate.profiles.owner == other].any(axis=1).mean() > 0.3:
                yield (
                    f"{name} and {rival.name} cannot be told apart except by their carriers: check "
                    "that they are two fobs, then record stronger presses of both, unclipped"
                )
