import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def recordings():
    """Other people's captures, which cannot be shipped with the project."""
    folder = os.environ.get("FOBPRINT_RECORDINGS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FOBPRINT_RECORDINGS does not name a folder of real recordings")
    return Path(folder)


@pytest.fixture(scope="session")
def need():
    """The path of a program. Where it is missing the test skips, but fails in CI."""

    def find(program):
        path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
        return path

    return find
