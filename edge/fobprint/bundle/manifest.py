"""What a model file says about itself, and the limits that it must keep."""

from typing import Annotated

import msgspec
from msgspec import Meta

from fobprint.decide.gate import Transmitter
from fobprint.decide.projection import Recipe
from fobprint.enrolment.calibrate import Security
from fobprint.features import traits
from fobprint.records import ModelKind, Modulation, RadioSettings

FORMAT = 1
# A stored vector means something only to the code that made it. Golden vectors pin each version.
EVIDENCE_VERSIONS = {"traits": traits.VERSION, "learned": 1}

MOST_BYTES = 64 << 20
MOST_TRANSMITTERS = 250
MOST_PRESSES = 60_000


class Header(msgspec.Struct):
    """The part that every format keeps, so that a newer file can be told from a damaged one."""

    format: int
    evidence_versions: dict[str, int] = {}


class StoredPress(msgspec.Struct, frozen=True, array_like=True):
    """Goes with one row of the `values` and `errors` arrays."""

    name: str
    session: str | None
    batch: int
    hash: str  # of the recording's samples, then the press's place in it
    modulation: Modulation
    carrier_hz: float
    level_dbfs: float


class Manifest(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT
    evidence_versions: dict[str, int] = msgspec.field(default_factory=EVIDENCE_VERSIONS.copy)
    kind: ModelKind
    revision: int = 1
    ancestors: list[str] = []  # the hashes of its earlier revisions, oldest first
    recipe: Recipe
    noise_gain: Annotated[float, Meta(gt=0)]
    radio: RadioSettings
    security: Security
    min_level_dbfs: float | None = None
    transmitters: Annotated[list[Transmitter], Meta(max_length=MOST_TRANSMITTERS)] = []
    presses: Annotated[list[StoredPress], Meta(max_length=MOST_PRESSES)] = []
    recordings: list[str] = []  # hashes of all that it has learned from, stored or not
    members: dict[str, str] = {}  # the SHA-256 of every other file in the zip
