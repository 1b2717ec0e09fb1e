"""Loaded by any Python that has this folder on its path: gives gpiod a chip made of files.

Like a Raspberry Pi's, its outputs stay as they are when their owner goes.
"""

import contextlib
import time
from pathlib import Path

import gpiod
from gpiod.line import Bias, Direction, Value


class Lines(contextlib.AbstractContextManager):
    def __init__(self, path, config, consumer=None):
        self.chip, self.config = Path(path), config
        self.chip.stat()
        for pin, settings in config.items():
            if settings.direction == Direction.OUTPUT:
                self.set_value(pin, settings.output_value)

    def set_value(self, pin, value):
        assert self.config[pin].direction == Direction.OUTPUT
        level = (value == Value.ACTIVE) != self.config[pin].active_low
        with (self.chip / f"{pin}.levels").open("a") as log:
            log.write(f"{time.monotonic()} {level:d}\n")

    def get_value(self, pin):
        grounded = (self.chip / f"{pin}.grounded").exists()
        level = self.config[pin].bias == Bias.PULL_UP and not grounded
        return Value.ACTIVE if level != self.config[pin].active_low else Value.INACTIVE

    def __exit__(self, *_):
        pass


gpiod.request_lines = Lines
