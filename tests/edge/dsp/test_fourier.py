import numpy as np
import pytest

from fobprint.dsp.fourier import tone


@pytest.mark.parametrize("length", [1, 1024, 40_001])
def test_a_tone_keeps_its_phase_to_the_end(length):
    expected = np.exp(2j * np.pi * -0.2137 * np.arange(length))
    assert np.abs(tone(-0.2137, length) - expected).max() < 1e-6
