"""The process that owns the GPIO lines. It imports little, since it runs beside the service.

In: a line of `PIN DEADLINE` for each pulse. Out: `ready` or the error, later `shutdown`.
It ends, with every output off, when its input closes: the kernel sees to that however the service
dies.
"""

import contextlib
import json
import math
import os
import select
import signal
import sys
import time
from typing import Any

import gpiod
from gpiod.line import Bias, Direction, Value

_SAMPLE_S = 0.05


def _report(line: str) -> None:
    with contextlib.suppress(BrokenPipeError):
        os.write(1, f"{line}\n".encode())


def _request(gpio: dict[str, Any], outputs: list[int]) -> gpiod.LineRequest:
    output = gpiod.LineSettings(
        Direction.OUTPUT, active_low=gpio["active_low"], output_value=Value.INACTIVE
    )
    lines: dict[Any, gpiod.LineSettings | None] = dict.fromkeys(outputs, output)
    if gpio["shutdown_pin"] is not None:
        switch = gpiod.LineSettings(Direction.INPUT, bias=Bias.PULL_UP, active_low=True)
        lines[gpio["shutdown_pin"]] = switch
    return gpiod.request_lines(gpio["chip"], lines, consumer="fobprint")


def _serve(lines: gpiod.LineRequest, gpio: dict[str, Any]) -> None:
    off_at_s: dict[int, float] = {}
    # The switch must be seen open first, or one that is stuck would end every boot.
    open_at_s = math.inf
    while True:
        wait_s = min([_SAMPLE_S, *(at_s - time.monotonic() for at_s in off_at_s.values())])
        if select.select([0], [], [], max(0, wait_s))[0]:
            if not (orders := os.read(0, 1 << 20)):
                return
            for number, by_s in map(bytes.split, orders.splitlines()):
                if time.monotonic() < float(by_s) and int(number) not in off_at_s:
                    lines.set_value(int(number), Value.ACTIVE)
                    off_at_s[int(number)] = time.monotonic() + gpio["pulse_s"]
        now_s = time.monotonic()
        for pin in [pin for pin, at_s in off_at_s.items() if at_s <= now_s]:
            lines.set_value(pin, Value.INACTIVE)
            del off_at_s[pin]
        if gpio["shutdown_pin"] is not None:
            if lines.get_value(gpio["shutdown_pin"]) == Value.INACTIVE:
                open_at_s = now_s
            elif now_s - open_at_s > gpio["shutdown_hold_s"]:
                _report("shutdown")
                open_at_s = math.inf


def main() -> None:
    # systemd sends these to the whole unit; we leave when the service has.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGABRT):
        signal.signal(number, signal.SIG_IGN)
    gpio = json.loads(sys.argv[1])
    outputs = [pin for pin in (gpio["accept_pin"], gpio["reject_pin"]) if pin is not None]
    try:
        lines = _request(gpio, outputs)
    except (OSError, ValueError) as error:
        _report(str(error))
        return
    with lines:
        try:
            _report("ready")
            _serve(lines, gpio)
        finally:
            for pin in outputs:
                lines.set_value(pin, Value.INACTIVE)


if __name__ == "__main__":
    main()
