"""`fobprint revoke MODEL --fob NAME`"""

import argparse

from fobprint import edits
from fobprint.bundle import editing
from fobprint.cli.terminal import say, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="changed in place")
    parser.add_argument("--fob", metavar="NAME", required=True)


def run(args: argparse.Namespace) -> int:
    with editing(args.model) as edit:
        edit.model = edits.revoke(edit.model, args.fob)
    if not edit.model.fobs:
        warn("no fob is left, so this model accepts nothing until one is enrolled")
    say(f"{args.fob} is revoked, and its presses raise the alarm; revision {edit.model.revision}")
    return 0
