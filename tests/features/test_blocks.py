import numpy as np
import pytest

from earmark import features
from earmark.features.blocks import blocks
from earmark.features.measured import Measured
from tests.sounds import RATE, music, noise

SOUND = music(5.03, seed=1) + noise(5.03) / 100
LEVELS = {"energy", "intensity", "intensity_delta", "loudness", "loudness_delta"}


def measure(chunks, frames):
    pieces = [Measured(block) for block in blocks(chunks, frames=frames)]
    return {name: np.concatenate([piece[name][piece.block.core] for piece in pieces]) for name in features.FEATURES}


def assert_agree(found, expected, tolerance, names=features.FEATURES):
    for name in names:
        scale = np.abs(expected[name]).max()
        assert np.percentile(np.abs(found[name] - expected[name]), 99) <= tolerance * scale, name


@pytest.mark.parametrize(("frames", "chunks"), [(2, 1), (20, 700), (64, 3), (250, 11), (252, 2)])
def test_block_wise_and_whole_extraction_agree(frames, chunks):
    whole, pieces = measure([SOUND], 10_000), measure(np.array_split(SOUND, chunks), frames)
    for name, values in whole.items():
        np.testing.assert_allclose(pieces[name], values, atol=2e-3 * np.abs(values).max(), err_msg=name)


@pytest.mark.parametrize("gain", [1e-4, 30_000])
def test_only_levels_depend_on_the_gain(gain):
    names = set(features.FEATURES) - LEVELS
    assert_agree(measure([SOUND * np.float32(gain)], 1500), measure([SOUND], 1500), 5e-3, names)


def test_a_dc_offset_changes_nothing():
    assert_agree(measure([SOUND + np.float32(0.3)], 1500), measure([SOUND], 1500), 1e-2)


@pytest.mark.parametrize("samples", [1, 319, 320, 321, 800, 16_000])
def test_there_is_a_frame_for_every_20_ms_begun(samples):
    for sound in (SOUND[:samples], np.zeros(samples, np.float32)):
        found = features.extract((sound, RATE))
        assert {len(values) for values in found.values()} == {-(-samples // 320)}
        assert all(np.isfinite(values).all() for values in found.values())


def test_the_paper_numbers_its_features_along_the_rows_of_its_table():
    numbered = {number: features.PAPER_FEATURES[number - 1] for number in (1, 5, 10, 14, 16, 27)}
    assert numbered == {1: "pitch", 5: "chroma", 10: "lsp", 14: "mfcc", 16: "plp", 27: "roll_off_90"}


def test_deltas_do_not_see_past_the_end():
    found = features.extract((SOUND[: 25 * 320 - 300], RATE), ["centroid", "centroid_delta"])
    np.testing.assert_allclose(found["centroid_delta"], features.delta(found["centroid"]), atol=1e-3)
