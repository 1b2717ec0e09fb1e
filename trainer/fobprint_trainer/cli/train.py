"""`fobprint train DATA -o MODEL`"""

import argparse
from pathlib import Path
from typing import get_args

from fobprint.bundle import load, save
from fobprint.cli.options import add_recording_options, overrides
from fobprint.cli.terminal import say, warn
from fobprint.decide.projection import Recipe
from fobprint.enrolment.advice import advice
from fobprint.enrolment.calibrate import THRESHOLDS
from fobprint.errors import DataError, ModelError
from fobprint.features.cepstra import CepstrumRecipe
from fobprint.records import ModelKind

DEFAULT_KINDS: tuple[ModelKind, ...] = ("cnn", "lr", "mda")
BANKS = {
    "gfcc": "gammatone",
    "mfcc": "mel",
    "imfcc": "inverse_mel",
    "bfcc": "bark",
    "lfcc": "linear",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", type=Path, help="one sub-folder for each fob")
    parser.add_argument("-o", "--output", metavar="MODEL", type=Path, required=True)
    parser.add_argument(
        "--model", choices=get_args(ModelKind), help="fit this one; by default cnn, lr and mda vie"
    )
    parser.add_argument(
        "--security", choices=THRESHOLDS, default="standard", help="how sure an accept must be"
    )
    parser.add_argument(
        "--cepstrum", choices=BANKS, help="by default the CNN reads gfcc, and the others RF-DNA"
    )
    parser.add_argument(
        "--coefficients", type=int, choices=range(10, 51), metavar="10..50", help="of the cepstrum"
    )
    parser.add_argument("--seed", type=seed, default=0)
    add_recording_options(parser)


def seed(text: str) -> int:
    if not 0 <= int(text) < 2**32:
        raise ValueError(text)
    return int(text)


def _check_output(path: Path) -> None:
    """Before the work, not after it. Only a model may be overwritten."""
    if path.is_dir() or not path.parent.is_dir():
        raise DataError(
            f"{path}: {'is a folder' if path.is_dir() else 'its folder does not exist'}"
        )
    if path.exists() and path.stat().st_size:
        try:
            revoked = load(path).revoked
        except ModelError as error:
            raise DataError(f"{error}. Remove it, or choose another name with -o") from error
        if revoked:
            raise DataError(
                f"{path}: has revoked {', '.join(revoked)}, which a new model would forget. "
                "Remove it, or choose another name with -o"
            )


def run(args: argparse.Namespace) -> int:
    from fobprint_trainer.dataset import read_dataset
    from fobprint_trainer.fit.projection import default_recipe
    from fobprint_trainer.training import best, build_model, fit_candidates

    _check_output(args.output)
    chosen = None
    if args.cepstrum or args.coefficients:
        bank, count = BANKS[args.cepstrum or "gfcc"], args.coefficients or 50
        chosen = Recipe(cepstra=CepstrumRecipe(bank, coefficients=count))  # type: ignore[arg-type]
    kinds = (args.model,) if args.model else DEFAULT_KINDS
    dataset = read_dataset(args.data, overrides(args), warn)
    recipes = {kind: chosen or default_recipe(kind) for kind in kinds}
    candidates = fit_candidates(dataset, recipes, args.security, args.seed)
    kept = best(candidates)
    model = build_model(dataset, kept.fitted, args.security)
    save(model, args.output)

    row = "{:<6} {:>10} {:>9} {:>18} {:>17} {:>15}".format
    say(row("", "held-out", "presses", "accepted strangers", "accepted clones", ""))
    say(row("model", "identified", "accepted", "(other fobs)", "(simulated)", "open-set error"))
    for fitted, trial in candidates:
        say(row(fitted.kind, *map(str, trial), f"{trial.open_set_error:.1%}"))
    for line in advice(model.gate, model.presses(), model.fobs):
        warn(line)
    presses = sum(map(len, dataset.examples.values()))
    say(f"Wrote {args.output}: {model.kind}, with {presses} presses of {', '.join(model.fobs)}")
    return 0
