"""`python -m fobprint_trainer.deploy parcel|broker|unpack`: JSON in, JSON out."""

import json
import sys
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from fobprint.cli.terminal import warn
from fobprint.errors import FobprintError


def parcel(
    model: str, config: str, architecture: str, python: str, variables: list[str]
) -> dict[str, object]:
    from fobprint_trainer.deploy.parcel import pack, refuse_unknown

    refuse_unknown(variables)
    return pack(Path(model), config, architecture, python)


def broker(folder: str | None, url: str, cars: list[str]) -> dict[str, object]:
    from fobprint.sinks.broker import parse_url
    from fobprint.sinks.home_assistant import discovery
    from fobprint_trainer.deploy.certificates import certify

    return {
        "changed": certify(Path(folder), parse_url(url).host) if folder else False,
        "devices": {car: next(iter(discovery(car))).split("/")[2] for car in cars},
    }


def unpack(archive: str) -> dict[str, object]:
    """Beside the archive. A model that was fetched before may have been edited: it is kept."""
    path = Path(archive)
    model = path.with_name("car.model")
    with zipfile.ZipFile(path) as files:
        if model.exists() and (old := model.read_bytes()) != files.read(model.name):
            model.rename(model.with_stem(f"car-{zlib.crc32(old):08x}"))
        files.extractall(path.parent)  # it makes no links, and keeps every name inside the folder
    path.unlink()
    return {}


_QUESTIONS: dict[str, Callable[..., object]] = {f.__name__: f for f in (parcel, broker, unpack)}

if __name__ == "__main__":
    try:
        print(json.dumps(_QUESTIONS[sys.argv[1]](**json.load(sys.stdin))))
    except (FobprintError, OSError, zipfile.BadZipFile) as error:
        warn(str(error))
        sys.exit(2)
