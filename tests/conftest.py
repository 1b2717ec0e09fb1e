import os
import shutil
from pathlib import Path

import pytest

# Tests run side by side, and pools of BLAS threads would only fight over the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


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


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """The path of an LR model of two simulated fobs.

    Beside it, `data/` has what it was trained on and `later/` the same fobs in other sessions.
    Both have `fob_1`, `fob_2`, and strangers, attacks and weather in folders that start with `_`.
    """
    from fobprint.cli.main import main

    folder = tmp_path_factory.mktemp("small_model")
    simulate = ["simulate", "--fobs", "2", "--snr", "30:42", "-o"]
    assert main([*simulate, str(folder / "data"), "--presses", "20"]) == 0
    assert main([*simulate, str(folder / "later"), "--presses", "6", "--first-session", "6"]) == 0
    model = folder / "model.fobprint"
    assert main(["train", str(folder / "data"), "-o", str(model), "--model", "lr"]) == 0
    return model
