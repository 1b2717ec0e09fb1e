from types import SimpleNamespace

import pytest

from fobprint.records import RadioSettings
from fobprint.service.models import mismatch, radio_for
from fobprint.sources.base import NO_OVERRIDES
from fobprint.sources.tuning import default_radio

CARRIERS_HZ = [433.92e6]


def model(*radio):
    return SimpleNamespace(radio=RadioSettings(*radio), carriers_hz=CARRIERS_HZ)


@pytest.mark.parametrize(
    ("radio", "is_kept"),
    [
        ((1e6, 433.92e6, "rtlsdr"), True),  # for the HackRF to refuse
        ((2e6, 433.5e6), True),
        ((2e6, 433.92e6), False),
        ((1e6, 433.7e6), False),
    ],
)
def test_only_other_tools_tuning_is_ever_replaced(radio, is_kept):
    chosen = radio_for("hackrf", model(*radio), NO_OVERRIDES)
    expected = RadioSettings(*radio) if is_kept else default_radio("hackrf", CARRIERS_HZ)
    assert chosen.sample_rate_hz == expected.sample_rate_hz
    assert chosen.center_hz == expected.center_hz


def test_another_receiver_is_flagged_but_another_way_to_the_same_one_is_not():
    enrolled, same = (
        model(2e6, 433.5e6, "hackrf", "12"),
        RadioSettings(2e6, 433.5e6, "hackrf", "12"),
    )
    assert mismatch("soapy:driver=hackrf", enrolled, same) is None
    assert "not 34" in mismatch("hackrf", enrolled, RadioSettings(2e6, 433.5e6, "hackrf", "34"))
    assert "not rtlsdr" in mismatch("rtlsdr", enrolled, RadioSettings(2e6, 433.5e6, "rtlsdr"))
    assert mismatch("hackrf", model(2e6, 433.5e6), same) is None
