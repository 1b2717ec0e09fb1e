"""`soapy:ARGS`: the first receive channel of any SoapySDR radio."""

import math
import time
from collections import deque
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from fobprint.errors import RadioError
from fobprint.records import SAMPLE_FORMATS, RadioSettings
from fobprint.sources.base import spell
from fobprint.sources.live import Feed
from fobprint.sources.timing import Pace
from fobprint.sources.tuning import require, require_stages

_RX = (1, 0)  # SOAPY_SDR_RX, channel 0
_TIMEOUT, _OVERFLOW = -1, -4
_BLOCK_S = 0.008
_RING_S = 0.1
_HACKRF_BLOCK_SAMPLES = 131_072


class StaleBlocks:
    """SoapyHackRF skips a slot of its ring if samples arrive while one is being read.

    It then hands out that slot's old content, and loses a block somewhere in the lap that
    follows. The old content shows: it equals the block read one lap earlier, as noise never does.
    """

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._seen: deque[bytes] = deque(maxlen=slots)
        self.forget()

    def forget(self) -> None:
        """One lap to learn what each slot holds, and one for what a skip in it may have lost."""
        self._suspect = 2 * self.slots

    def is_sound(self, iq: NDArray[Any]) -> bool:
        mark, seen = iq[:1024].tobytes(), self._seen
        # A receiver with so little gain that all its blocks are alike is not repeating itself.
        if seen and mark == seen[0] and seen.count(mark) < len(seen):
            self._suspect = max(self._suspect, self.slots)
        seen.append(mark)
        self._suspect = max(-1, self._suspect - 1)
        return self._suspect < 0


class Soapy:
    def __init__(self, arguments: str, wanted: RadioSettings) -> None:
        try:
            import SoapySDR
        except ImportError:
            raise RadioError(
                "Python cannot import SoapySDR: apt install --no-install-recommends "
                "python3-soapysdr, and create the environment with --system-site-packages"
            ) from None
        # The binding cannot ask for a radio's native format, and every module offers cf32.
        self.sample_format = "cs8" if wanted.driver in ("hackrf", "rtlsdr") else "cf32"
        self._describe = SoapySDR.errToStr
        SoapySDR.setLogLevel(SoapySDR.SOAPY_SDR_WARNING)
        try:
            self._device = SoapySDR.Device(arguments)
        except RuntimeError as error:
            raise RadioError(f"cannot open it, or its module is not installed: {error}") from error
        try:
            self.radio = self._tune(wanted)
        except (RuntimeError, RadioError) as error:
            self.close()
            raise RadioError(str(error)) from error

    def close(self) -> None:
        self._device.close()

    def _tune(self, wanted: RadioSettings) -> RadioSettings:
        device = self._device
        if wanted.driver != "hackrf":  # its module lists whole Msps only, but takes any rate
            require("sample rate", wanted.sample_rate_hz, _pairs(device.getSampleRateRange(*_RX)))
        require("centre frequency", wanted.center_hz, _pairs(device.getFrequencyRange(*_RX)))
        stages = device.listGains(*_RX)
        require_stages(wanted, stages)
        # The rate goes first: a failing HackRF raises there, but crashes the process in tuning.
        device.setSampleRate(*_RX, wanted.sample_rate_hz)
        device.setFrequency(*_RX, wanted.center_hz)
        if device.hasGainMode(*_RX):
            device.setGainMode(*_RX, False)
        for stage, gain_db in (wanted.gains_db or {}).items():
            device.setGain(*_RX, stage, float(gain_db))
        for asked_hz, got_hz in (
            (wanted.sample_rate_hz, device.getSampleRate(*_RX)),
            (wanted.center_hz, device.getFrequency(*_RX)),
        ):
            if not math.isclose(asked_hz, got_hz, rel_tol=1e-6):
                raise RadioError(f"was asked for {spell(asked_hz)} but runs at {spell(got_hz)}")
        return replace(
            wanted,
            center_hz=device.getFrequency(*_RX),
            serial=dict(device.getHardwareInfo()).get("serial"),
            gains_db={stage: device.getGain(*_RX, stage) for stage in stages}
            | (wanted.gains_db or {}),
        )

    def stream(self, feed: Feed) -> None:
        rate_hz = self.radio.sample_rate_hz
        samples, stale, options = round(rate_hz * _BLOCK_S), None, {}
        if self.radio.driver == "hackrf":
            samples = _HACKRF_BLOCK_SAMPLES  # anything else makes stale blocks far more common
            stale = StaleBlocks(max(5, round(_RING_S * rate_hz / samples)))
            options = {"buffers": str(stale.slots)}
        stream = self._device.setupStream(_RX[0], self.sample_format.upper(), [_RX[1]], options)
        try:
            if status := self._device.activateStream(stream):
                raise RadioError(f"cannot start to receive: {self._describe(status)}")
            self._pump(stream, samples, stale, feed)
        finally:
            self._device.deactivateStream(stream)
            self._device.closeStream(stream)

    def _pump(self, stream: Any, samples: int, stale: StaleBlocks | None, feed: Feed) -> None:
        rate_hz = self.radio.sample_rate_hz
        pace, lost, overflowed, started = Pace(rate_hz), 0, False, False
        while not feed.stopping.is_set():
            iq = self._read(stream, samples, feed)
            if iq is None:
                overflowed = True
                if stale:
                    stale.forget()
                continue
            behind_s = pace.behind_s(samples, time.monotonic())
            if stale and not stale.is_sound(iq):
                lost += samples
                continue
            if overflowed:  # SoapySDR does not say how many samples went
                lost += max(1, round(behind_s * rate_hz))
                pace = Pace(rate_hz)
            feed.put(iq, lost if started else 0)
            lost, overflowed, started = 0, False, True

    def _read(self, stream: Any, samples: int, feed: Feed) -> NDArray[Any] | None:
        """A whole block, or None if an overflow or a stop cut it short."""
        iq = np.empty((samples, 2), SAMPLE_FORMATS[self.sample_format].dtype)
        filled = 0
        while filled < samples:
            count = self._device.readStream(stream, [iq[filled:]], samples - filled).ret
            if count == _OVERFLOW or feed.stopping.is_set():
                return None
            if count < 0 and count != _TIMEOUT:
                raise RadioError(f"reception ended: {self._describe(count)}")
            filled += max(0, count)
        return iq


def _pairs(ranges: Any) -> list[tuple[float, float]]:
    return [(limits.minimum(), limits.maximum()) for limits in ranges] or [(0, math.inf)]


connect = Soapy
