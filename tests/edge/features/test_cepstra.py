import msgspec
import numpy as np
import pytest
from spafe.features.bfcc import bfcc
from spafe.features.gfcc import gfcc
from spafe.features.lfcc import lfcc
from spafe.features.mfcc import imfcc, mfcc

from fobprint.dsp.fixed import SAMPLES, Q
from fobprint.features.cepstra import CepstrumRecipe, Framing, cepstra, cepstra_of, framing_for
from fobprint.features.filterbanks import BANKS, audio_bank
from rigs.references import FormatWatch, awkward_windows, keyed_carrier

GFCC = CepstrumRecipe()
TIME_S = np.arange(16_000) / 16_000
AUDIO = np.sin(2 * np.pi * (200 + 3000 * TIME_S) * TIME_S) / 2
AUDIO += np.random.default_rng(0).normal(0, 0.1, len(AUDIO))


def at_audio_settings(bank):
    """spafe's defaults: 16 kHz, frames of 25 ms every 10 ms, 512 bins, 24 filters, one side."""
    weights = np.zeros((24, 512), np.float32)
    weights[:, :257] = audio_bank(bank, 24, np.linspace(0, 8000, 257), low_hz=0)
    # spafe does not correct for the window's loss.
    weights *= np.sum(np.hamming(400) ** 2)
    recipe = CepstrumRecipe(bank, coefficients=13, filters=24, pre_emphasis=0.97)
    return cepstra_of(AUDIO.astype(np.complex64), recipe, Framing(98, 400, 160, 512), weights)


def relative_error(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize(("bank", "reference"), [("mel", mfcc), ("linear", lfcc)])
def test_triangular_banks_agree_with_spafe(bank, reference):
    np.testing.assert_allclose(at_audio_settings(bank), reference(AUDIO), atol=1e-4)


def test_imfcc_agrees_with_spafe():
    # spafe lists these filters from the top down, which turns the odd coefficients over.
    expected = imfcc(AUDIO, high_freq=8000) * (-1) ** np.arange(13)
    np.testing.assert_allclose(at_audio_settings("inverse_mel"), expected, atol=1e-4)


def test_gfcc_agrees_with_spafe():
    # spafe's filters are real, so each also holds the skirt of its mirror image.
    assert relative_error(at_audio_settings("gammatone"), gfcc(AUDIO)) < 0.01


def test_bfcc_agrees_with_spafe():
    # spafe's loudness law comes to a gain and a power of 4/3, and its bins lie 0.2% low.
    expected = bfcc(AUDIO, nfilts=24)[:, 1:] * 3 / 4
    assert relative_error(at_audio_settings("bark")[:, 1:], expected) < 0.01


@pytest.mark.parametrize("samples", [128, 256, 850, 5003, 37_500, 68_000])
def test_any_length_gives_one_shape_from_frames_that_span_the_window(samples):
    features = cepstra(keyed_carrier(samples), GFCC)
    assert (features.shape, features.dtype) == ((21, 50), np.int16)
    frames, length, hop, _ = framing_for(samples, GFCC)
    assert 0 < hop < length
    assert 0 <= samples - ((frames - 1) * hop + length) < frames


@pytest.mark.parametrize("bank", BANKS)
def test_summing_adjacent_bins_stays_close_to_a_weight_for_every_bin(bank):
    iq, recipe = keyed_carrier(68_000, turns=200), CepstrumRecipe(bank)
    framing = framing_for(len(iq), recipe)
    fine = audio_bank(bank, 64, np.fft.fftfreq(framing.fft_size) * 16_000, low_hz=-8000)
    expected = cepstra_of(SAMPLES.complex(iq), recipe, framing, fine)
    assert relative_error(recipe.format.real(cepstra(iq, recipe)), expected) < 0.03


def test_the_level_does_not_follow_the_window_length():
    noise = SAMPLES.quantize(np.random.default_rng(0).normal(0, 0.5, (68_000, 2)))
    levels = [cepstra(noise[:n], GFCC)[:, 0].mean() for n in (2000, 11_000, 68_000)]
    assert max(levels) < 1.05 * min(levels)


@pytest.mark.parametrize("bank", BANKS)
def test_the_side_of_the_carrier_counts_and_its_phase_does_not(bank):
    recipe = CepstrumRecipe(bank)
    iq = keyed_carrier(4000, turns=300)
    features = cepstra(iq, recipe).astype(int)
    turned = SAMPLES.quantize(SAMPLES.complex(iq) * 1j)
    assert np.abs(cepstra(turned, recipe) - features).max() <= 1
    assert np.abs(cepstra(iq[:, ::-1], recipe) - features).max() > 100


@pytest.mark.parametrize("bank", BANKS)
@pytest.mark.parametrize("samples", [256, 68_000])
def test_rounding_between_stages_changes_little(bank, samples):
    iq, recipe = keyed_carrier(samples), CepstrumRecipe(bank)
    change = np.abs(cepstra(iq, recipe, handoff=Q.round) - cepstra(iq, recipe))
    assert 0 < change.max() <= 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bank", BANKS)
@pytest.mark.parametrize("filters", [16, 128])
@pytest.mark.parametrize("pre_emphasis", [0, 1])
def test_no_input_overflows_a_stage(bank, filters, pre_emphasis):
    recipe = CepstrumRecipe(bank, 21, 16, filters, pre_emphasis)
    for iq in [*awkward_windows(256).values(), *awkward_windows(22_528).values()]:
        watch = FormatWatch()
        features = cepstra(iq, recipe, handoff=watch)
        assert len(watch.shares) == 6 and max(watch.shares) <= 1
        assert np.abs(features.astype(int)).max() < 32767


def test_a_window_that_is_too_short_is_refused():
    with pytest.raises(ValueError, match="128 samples"):
        cepstra(keyed_carrier(127), GFCC)


def test_a_recipe_survives_json_and_is_hashable():
    recipe = CepstrumRecipe("bark", coefficients=10)
    assert {msgspec.json.decode(msgspec.json.encode(recipe), type=CepstrumRecipe)} == {recipe}


@pytest.mark.parametrize(
    "fault",
    [
        {"bank": "erb"},
        {"frames": 10**9},
        {"filters": 129},
        {"coefficients": 65},
        {"pre_emphasis": float("nan")},
        {"lifter": 22},
    ],
)
def test_a_bad_recipe_is_refused_by_name(fault):
    with pytest.raises(msgspec.ValidationError, match=next(iter(fault))):
        msgspec.convert(fault, CepstrumRecipe)
