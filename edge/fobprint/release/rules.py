"""Which model a car gets. There is no I/O here.

1. A fob that was revoked in a car stays revoked there, until it is enrolled again or reinstated.
2. Edits made in the car are replaced only by a model that includes them, or on request.

`held` is the model in the car, and `sent` is the controller's.
"""

from collections.abc import Collection
from dataclasses import dataclass

from fobprint.release.programs import ReleaseError


@dataclass(frozen=True)
class Facts:
    hash: str
    ancestors: list[str]
    fobs: list[str]
    revoked: list[str]
    capture_options: list[str]  # that make `capture` use the radio settings of enrolment

    def includes(self, other: "Facts") -> bool:
        return other.hash == self.hash or other.hash in self.ancestors


def revoked_in_car(noted: frozenset[str], held: Facts | None) -> frozenset[str]:
    """A name is noted only once `held` refuses it, so one that is back was enrolled again."""
    return noted.union(held.revoked).difference(held.fobs) if held else noted


def refuse_revived(
    sent: Facts, held: Facts | None, revoked: frozenset[str], reinstated: Collection[str]
) -> None:
    enrolled_again = held.revoked if held and sent.includes(held) else []
    if revived := sorted(revoked.intersection(sent.fobs).difference(enrolled_again, reinstated)):
        raise ReleaseError(
            f"the model accepts {', '.join(revived)}, which this car has revoked: revoke that in "
            "the model too, or name it in fobprint_reinstate if it is to open the car again"
        )


def refuse_diverged(sent: Facts, edited: Facts, was_sent_before: bool) -> None:
    if not (was_sent_before or edited.includes(sent)):
        raise ReleaseError(
            "the model was edited in the car, and the new one lacks those edits. The car keeps "
            "its own, less any fob that the new one revokes. Fetch it and make your changes to "
            "that, or set fobprint_discard_edits=true"
        )
