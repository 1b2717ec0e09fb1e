"""The model in use, and the radio settings that follow from it."""

import contextlib
from pathlib import Path

from msgspec.structs import replace

from fobprint.bundle import Model, load
from fobprint.errors import ModelError, RadioError
from fobprint.records import RadioSettings
from fobprint.selftest import self_test
from fobprint.sources.base import NO_OVERRIDES, Overrides
from fobprint.sources.tuning import default_radio, driver_of, settle, suits

_CLEAR_OF_DC_HZ = 100e3


class ModelStore:
    """Follows a path. A file that fails its checks never takes the place of one that passed."""

    def __init__(self, path: Path) -> None:
        self.fault: str | None = None
        self._path = path
        self._seen = self._identity()
        self.model = self._load()

    def _identity(self) -> tuple[int, ...] | None:
        try:
            stat = self._path.stat()  # through any link, so that a switched link counts too
        except OSError:
            return None
        return stat.st_ino, stat.st_size, stat.st_ctime_ns

    def _load(self) -> Model:
        model = load(self._path)
        self_test(model)
        return model

    def forget(self) -> None:
        """Makes the next `refresh` read the file, changed or not."""
        self._seen = ()

    def refresh(self) -> None:
        if (identity := self._identity()) == self._seen:
            return
        self._seen = identity
        try:
            self.model, self.fault = self._load(), None
        except (ModelError, OSError) as error:
            self.fault = f"{error}; model {self.model.hash[:8]} stays in use"


def default_source(model: Model) -> str:
    driver = model.radio.driver
    if driver == "rtl_tcp":
        raise RadioError("the model was enrolled over rtl_tcp: give --source rtl_tcp://HOST:PORT")
    if driver in (None, "hackrf", "rtlsdr"):
        return driver or "hackrf"
    return f"soapy:driver={driver}"


def radio_for(spec: str, model: Model, overrides: Overrides) -> RadioSettings:
    """The settings of enrolment. Only where `capture` did not choose them, and they would serve
    this radio badly, is it tuned afresh: a model works in absolute frequency."""
    radio = replace(model.radio, serial=None)
    if radio.driver is not None:
        return radio
    offsets_hz = [abs(carrier_hz - radio.center_hz) for carrier_hz in model.carriers_hz]
    heard = all(_CLEAR_OF_DC_HZ <= hz <= radio.sample_rate_hz / 3 for hz in offsets_hz)
    if heard and not overrides.sample_rate_hz:
        with contextlib.suppress(RadioError):
            return settle(spec, NO_OVERRIDES, radio)
    return default_radio(spec, model.carriers_hz, overrides.sample_rate_hz)


def mismatch(spec: str, model: Model, radio: RadioSettings) -> str | None:
    """Each receiver leaves its own mark on a press, so another one shifts every score."""
    enrolled = model.radio
    cure = "expect false alarms until the fobs are enrolled again with this one"
    if enrolled.driver and not suits(spec, enrolled):
        return f"the model was enrolled with {enrolled.driver}, not {driver_of(spec)}: {cure}"
    if enrolled.serial and radio.serial and enrolled.serial != radio.serial:
        return f"the model was enrolled with serial {enrolled.serial}, not {radio.serial}: {cure}"
    return None
