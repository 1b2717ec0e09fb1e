"""Changes to a model that need no training. Each gives the next revision, which names its parent."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from fobprint.bundle import Model
from fobprint.decide.gate import Role
from fobprint.enrolment.calibrate import FEWEST_PRESSES, Enrolled, Security, kinds_of
from fobprint.enrolment.screen import same_fob
from fobprint.errors import DataError, ModelError

MOST_PER_BATCH = 200  # more add nothing to the statistics


def check_name(name: str) -> None:
    """A fob's name is also a folder's name."""
    if not (name.isprintable() and re.fullmatch(r"[^\s._/\\]([^/\\]{0,62}[^\s/\\])?", name)):
        raise DataError(
            f"{name!r} cannot name a fob: use up to 64 printable characters, with no slash, "
            "and no space, dot or underscore at the start"
        )


def thinned(presses: Sequence[Enrolled]) -> list[Enrolled]:
    return [p for kind in kinds_of(presses) for p in kind[:: -(-len(kind) // MOST_PER_BATCH)]]


def _revised(
    model: Model, presses: Sequence[Enrolled], roles: Mapping[str, Role], **changes: Any
) -> Model:
    manifest = msgspec.structs.replace(
        model.manifest,
        revision=model.revision + 1,
        ancestors=[*model.ancestors, model.hash],
        **changes,
    )
    return Model.enrolling(manifest, model.members, presses, roles)


def enroll(
    model: Model, new: Sequence[Enrolled], role: Role = "fob", *, force: bool = False
) -> Model:
    """Add a transmitter, or more presses of a known one. `new` all have one name."""
    name, old, roles = new[0].name, model.presses(), model.roles()
    check_name(name)
    stored = {press.hash for press in old if press.name == name}
    new = [p._replace(batch=model.revision + 1) for p in new if p.hash not in stored]
    if not force:
        _refuse_mistakes(name, role, old, new, roles)
    known = [press for press in old if press.name == name]
    if max(map(len, kinds_of([*known, *new]))) < FEWEST_PRESSES:
        raise DataError(f"{name} needs at least {FEWEST_PRESSES} like presses")
    recordings = sorted({*model.manifest.recordings, *(press.recording for press in new)})
    return _revised(model, old + thinned(new), {**roles, name: role}, recordings=recordings)


def _refuse_mistakes(
    name: str, role: Role, old: list[Enrolled], new: list[Enrolled], roles: Mapping[str, Role]
) -> None:
    if roles.get(name, role) != role:
        raise DataError(f"{name} is listed as {roles[name]}; --force makes it a {role}")
    if not new:
        raise DataError(f"the model already has all of these presses of {name}")
    known = [press for press in old if press.name == name]
    if known and not all(same_fob(known, kind, any_channel=False) for kind in kinds_of(new)):
        raise DataError(
            f"these presses are unlike {name}, so nothing was added. If you are sure that they "
            "are from that fob, give --force; if from another, give it a name of its own"
        )


def refuse_known(model: Model, new: Sequence[Enrolled]) -> None:
    """A transmitter that is in the model must not come in again under another name."""
    rulings = [model.gate.rule(press.vector) for press in new[:MOST_PER_BATCH]]
    others = [r.fob or r.reason for r in rulings if r.fob or r.reason in ("revoked", "neighbour")]
    others = [
        other for other in others if other not in (new[0].name, model.roles().get(new[0].name))
    ]
    if len(others) > len(rulings) / 2:
        other = max(set(others), key=others.count)
        who = other if other in model.fobs else f"a transmitter listed as {other}"
        raise DataError(f"these presses match {who}, so nothing was added; --force adds them")


def revoke(model: Model, name: str) -> Model:
    """The fob stays as a known stranger, so that its presses raise the alarm by name."""
    roles = model.roles()
    if name not in roles:
        raise ModelError(f"{name} is not in the model, which has {', '.join(roles)}")
    if roles[name] == "revoked":
        return model
    return _revised(model, model.presses(), {**roles, name: "revoked"})


def adjust(model: Model, security: Security, min_level_dbfs: float | None) -> Model:
    changes = {"security": security, "min_level_dbfs": min_level_dbfs}
    return _revised(model, model.presses(), model.roles(), **changes)
