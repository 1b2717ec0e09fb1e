"""The checkout, and running the programs that build and install it."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*command, cwd=None):
    """The standard output of a command that must succeed."""
    result = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
