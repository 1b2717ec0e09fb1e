import os
import subprocess
import sys

import pytest

from rigs.checkout import ROOT

TESTS = """
import pytest

def test_library(): pytest.importorskip("no_such_library")

@pytest.mark.skipif(True, reason="needs root")
def test_marked(): pass

def test_recordings(recordings): pass

@pytest.mark.xfail
def test_known(): assert False
"""


@pytest.mark.parametrize(
    ("ci", "summary"),
    [("", "4 skipped, 1 xfailed in"), ("true", "1 failed, 1 skipped, 1 xfailed, 2 errors in")],
)
def test_in_ci_only_absent_recordings_may_skip(ci, summary, tmp_path):
    (tmp_path / "conftest.py").write_text((ROOT / "tests/conftest.py").read_text())
    (tmp_path / "test_each.py").write_text(TESTS)
    (tmp_path / "test_module.py").write_text("import pytest; pytest.importorskip('no_such_one')")
    options = ["-c", ROOT / "pyproject.toml", "--rootdir=.", "--continue-on-collection-errors"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "."],
        cwd=tmp_path,
        env=os.environ | {"CI": ci, "FOBPRINT_RECORDINGS": ""},
        capture_output=True,
        text=True,
    )
    assert summary in result.stdout
