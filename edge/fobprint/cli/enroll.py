"""`fobprint enroll MODEL --fob NAME FILE...`"""

import argparse

from fobprint import edits
from fobprint.bundle import editing
from fobprint.cli.each_file import add_files, each_file
from fobprint.cli.options import add_recording_options, overrides
from fobprint.cli.terminal import say, warn
from fobprint.decide.evidence import Vector
from fobprint.enrolment.advice import advice
from fobprint.enrolment.calibrate import FEWEST_PRESSES
from fobprint.errors import DataError
from fobprint.intake import Take, own_presses, read_take


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="changed in place")
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("--fob", metavar="NAME", help="a new fob, or one to add presses to")
    who.add_argument("--neighbour", metavar="NAME", help="never accepted, and never an alarm")
    add_files(parser)
    parser.add_argument("--force", action="store_true", help="add presses unlike that fob too")
    add_recording_options(parser)


def run(args: argparse.Namespace) -> int:
    name = args.neighbour if args.fob is None else args.fob
    edits.check_name(name)
    with editing(args.model) as edit:
        model = edit.model

        def hear(path: str) -> tuple[Take, list[Vector]]:
            take, presses = read_take(path, overrides(args))
            return take, [model.projection.vector(press) for press in presses]

        heard = list(filter(None, each_file(args.files, hear)))
        fewest = 1 if name in model.roles() else FEWEST_PRESSES
        presses, notes = own_presses(name, heard, fewest)
        for note in notes:
            warn(note)
        if not presses:
            raise DataError(f"{name} needs at least {FEWEST_PRESSES} usable presses that are alike")
        if not args.force:
            edits.refuse_known(model, presses)
        role = "neighbour" if args.fob is None else "fob"
        edit.model = edits.enroll(model, presses, role, force=args.force)
    stored = edit.model.presses()
    for line in advice(edit.model.gate, stored, [name]):
        warn(line)
    count = sum(press.name == name for press in stored)
    say(f"{name} is enrolled as a {role}, with {count} presses; revision {edit.model.revision}")
    return 0
