"""A dongle for `rtlsdr`, `soapy:driver=rtlsdr` and the real rtl_tcp. Needs gcc."""

from rigs.standin import StandIn


class RtlSdr(StandIn):
    name = "rtlsdr"
    serial = "00000042"
