"""A long-running `fobprint` command, with its output gathered as it comes."""

import contextlib
import json
import os
import subprocess
import sys
import threading

from rigs.broker import until


class Running(contextlib.AbstractContextManager):
    def __init__(self, *arguments, environment=(), before=(), **options):
        self.process = subprocess.Popen(
            [*before, sys.executable, "-m", "fobprint", *map(str, arguments)],
            env=os.environ | dict(environment),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **options,
        )
        self.lines, self._errors = [], []
        pipes = ((self.process.stdout, self.lines), (self.process.stderr, self._errors))
        self._readers = [threading.Thread(target=self._gather, args=pair) for pair in pipes]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _gather(pipe, lines):
        with pipe:
            for line in pipe:
                lines.append(line.decode())

    @property
    def log(self):
        return "".join(self._errors)

    def json(self):
        return [json.loads(line) for line in list(self.lines)]

    def until(self, condition, timeout_s=30.0):
        """As `until`, but it fails at once, with the log, if the command ends."""

        def met():
            assert self.process.poll() is None, self.log
            return condition()

        return until(met, timeout_s)

    def wait(self, timeout_s=60):
        self.process.wait(timeout_s)
        for reader in self._readers:
            reader.join()
        return self.process.returncode

    def stop(self):
        self.process.terminate()
        return self.wait()

    def __exit__(self, *_):
        self.process.kill()
        self.wait()
        print(self.log)  # pytest shows it if the test fails
