"""`fobprint model MODEL`: show a model, or change its operating point."""

import argparse
from typing import Any

from fobprint import edits
from fobprint.bundle import Model, editing, load
from fobprint.cli.each_file import each_file
from fobprint.cli.options import add_recording_options, overrides
from fobprint.cli.terminal import say, say_json
from fobprint.enrolment.calibrate import THRESHOLDS
from fobprint.enrolment.proximity import choose_min_level
from fobprint.errors import DataError
from fobprint.intake import read_take


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--json", action="store_true", help="one JSON object")
    parser.add_argument("--security", choices=THRESHOLDS, help="set how sure an accept must be")
    level = parser.add_argument_group(
        "minimum level", "Against a relay of the car's challenge, which the real fob answers."
    )
    level.add_argument("--near", nargs="+", metavar="FILE", help="presses made beside the car")
    level.add_argument(
        "--far", nargs="+", metavar="FILE", help="presses from where the fob is kept"
    )
    level.add_argument("--any-level", action="store_true", help="remove the minimum level")
    add_recording_options(parser)


def _levels_dbfs(model: Model, files: list[str], args: argparse.Namespace) -> list[float]:
    """Of the presses that speak like an enrolled fob, however weak."""
    takes = list(each_file(files, lambda path: read_take(path, overrides(args))[1]))
    if None in takes:
        raise DataError("nothing was changed")
    vectors = [model.projection.vector(press) for take in takes for press in take or []]
    return [vector.level_dbfs for vector in vectors if model.gate.rule(vector).nearest]


def _adjust(args: argparse.Namespace) -> Model:
    if bool(args.near) != bool(args.far) or (args.near and args.any_level):
        raise DataError("give both --near and --far, or --any-level alone")
    with editing(args.model) as edit:
        manifest = edit.model.manifest
        level_dbfs = None if args.any_level else manifest.min_level_dbfs
        if args.near:
            near, far = (_levels_dbfs(edit.model, files, args) for files in (args.near, args.far))
            enrolled = [p.level_dbfs for p in manifest.presses if p.name in edit.model.fobs]
            level_dbfs, cost = choose_min_level(near, far, enrolled)
            if not args.json:
                say(cost)
        edit.model = edits.adjust(edit.model, args.security or manifest.security, level_dbfs)
    return edit.model


def _facts(model: Model) -> dict[str, Any]:
    manifest = model.manifest
    return {
        "model": model.hash,
        "model_kind": model.kind,
        "revision": model.revision,
        "parent": model.parent,
        "security": manifest.security,
        "min_level_dbfs": manifest.min_level_dbfs,
        "radio": model.radio,
        "transmitters": [
            {
                "name": transmitter.name,
                "role": transmitter.role,
                "threshold": transmitter.threshold,
                "presses": len(own := [p for p in manifest.presses if p.name == transmitter.name]),
                "sessions": len({press.session for press in own}),
            }
            for transmitter in manifest.transmitters
        ],
    }


def run(args: argparse.Namespace) -> int:
    changes = args.security or args.near or args.far or args.any_level
    model = _adjust(args) if changes else load(args.model)
    facts = _facts(model)
    if args.json:
        say_json(facts)
        return 0
    level = facts["min_level_dbfs"]
    say(f"{model.kind} model {model.hash[:12]}, revision {model.revision}")
    say(
        f"security {facts['security']}, minimum level {'none' if level is None else f'{level} dBFS'}"
    )
    for row in facts["transmitters"]:
        say(
            "{name}: {role}, {presses} presses, {sessions} sessions, threshold {threshold}".format(
                **row
            )
        )
    return 0
