"""One bad file must not lose the results for the others."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from fobprint.cli.terminal import warn
from fobprint.errors import RecordingError
from fobprint.sources.recording import find_recordings

_T = TypeVar("_T")


def add_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="recordings, folders of them, or - for a pipe"
    )


def each_file(names: list[str], work: Callable[[str], _T]) -> Iterator[_T | None]:
    """The result for each recording, or None after saying why it could not be read."""
    for name in names:
        paths = list(map(str, find_recordings(Path(name)))) if Path(name).is_dir() else [name]
        if not paths:
            warn(f"{name}: holds no recordings")
            yield None
        for path in paths:
            try:
                yield work(path)
            except RecordingError as error:
                warn(str(error))
                yield None
