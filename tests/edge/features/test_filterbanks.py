import numpy as np
import pytest

from fobprint.features.cepstra import CepstrumRecipe, framing_for
from fobprint.features.filterbanks import BANKS, channel_bank


@pytest.mark.parametrize("bank", BANKS)
@pytest.mark.parametrize("filters", [16, 51, 64, 128])
@pytest.mark.parametrize("samples", [256, 37_500, 68_000])
def test_full_rank_at_radio_rates(bank, filters, samples):
    size = framing_for(samples, CepstrumRecipe(bank, coefficients=10, filters=filters)).fft_size
    weights = channel_bank(bank, filters, size)
    assert np.linalg.matrix_rank(weights) == filters
    assert np.linalg.cond(weights) < 1000
    assert weights.min() >= 0 and weights.max() <= 1


@pytest.mark.parametrize("bank", BANKS)
def test_both_sides_of_the_carrier_are_covered_in_order(bank):
    weights = np.fft.fftshift(channel_bank(bank, 64, 1024), axes=1)
    assert weights.sum(axis=0)[100:-100].min() > 0.1
    peaks = weights.argmax(axis=1)
    assert (np.diff(peaks) >= 0).all()
    assert abs((peaks < 512).sum() - 32) <= 1


def test_mel_is_densest_at_the_carrier_and_inverse_mel_at_the_edges():
    mel, inverse = (channel_bank(bank, 64, 1024).sum(axis=1) for bank in ("mel", "inverse_mel"))
    assert mel[0] > 5 * mel[32]
    assert inverse[32] > 5 * inverse[0]
