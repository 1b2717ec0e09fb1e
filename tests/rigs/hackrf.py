"""A HackRF for `hackrf` and `soapy:driver=hackrf`. Needs gcc and libhackrf-dev."""

from rigs.standin import StandIn


class HackRF(StandIn):
    name = "hackrf"
    serial = "0000000000000000a06063c8234e925f"
