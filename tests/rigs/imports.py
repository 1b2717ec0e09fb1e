"""Which packages a command loads."""

import subprocess
import sys

_PROGRAM = """
import atexit, sys
from fobprint.cli.main import main
atexit.register(lambda: print(*{name.partition(".")[0] for name in sys.modules}))
sys.exit(main(sys.argv[1:]))
"""


def imported_by(*arguments):
    """In a process of its own, where it must succeed."""
    command = [sys.executable, "-c", _PROGRAM, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())
