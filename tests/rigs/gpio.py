"""A GPIO chip for processes that are started with `Chip.environment`."""

from pathlib import Path


class Chip:
    def __init__(self, folder):
        self.path = folder / "gpiochip"
        self.path.mkdir()
        self.environment = {"PYTHONPATH": str(Path(__file__).with_name("gpio_standin"))}

    def trace(self, pin):
        """Each level that was set, with its time on the monotonic clock."""
        log = self.path / f"{pin}.levels"
        lines = log.read_text().splitlines() if log.exists() else []
        return [(float(time_s), int(level)) for time_s, level in map(str.split, lines)]

    def levels(self, pin):
        return [level for _, level in self.trace(pin)]

    def ground(self, pin):
        (self.path / f"{pin}.grounded").touch()

    def release(self, pin):
        (self.path / f"{pin}.grounded").unlink()
