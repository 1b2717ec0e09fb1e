"""`python -m fobprint.release.probe MODEL`: a model's facts, as this venv's code reads them."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from fobprint.bundle import load
from fobprint.errors import FobprintError
from fobprint.release.rules import Facts


def facts(path: Path) -> Facts:
    model = load(path)
    radio, options = model.radio, [f"--carrier={hz:.0f}" for hz in model.carriers_hz]
    if radio.driver:  # else the service tunes the radio around the carriers too
        options += [f"--rate={radio.sample_rate_hz:.0f}", f"--freq={radio.center_hz:.0f}"]
        options += [f"--gain={stage}={db:g}" for stage, db in (radio.gains_db or {}).items()]
    return Facts(model.hash, [*model.ancestors], [*model.fobs], [*model.revoked], options)


if __name__ == "__main__":
    try:
        print(json.dumps(asdict(facts(Path(sys.argv[1])))))
    except (FobprintError, OSError) as error:
        sys.exit(str(error))
