import numpy as np
import pytest
import soxr

from earmark.copies.duplicates.alignment import Alignment
from earmark.copies.duplicates.null_test import null_test
from earmark.copies.duplicates.spectra import FRAME_RATE, WAVEFORM_RATE
from tests.sounds import RATE, cut, music, noise, words

FRAMES = np.arange(8 * FRAME_RATE)


def residue(sounds, noisier):
    inside = (FRAMES > 5) & (len(FRAMES) - 5 > FRAMES)
    alignment = Alignment(FRAMES.astype(float), inside, tempo=1, pitch=1, peak_share=1, is_beyond_doubt=True)
    waveforms = (soxr.resample(sound, RATE, WAVEFORM_RATE) for sound in sounds)
    return null_test(*waveforms, alignment, inside, bit_rate=np.inf, noisier=noisier)


@pytest.mark.parametrize("noisier", [0, 1])
def test_noise_is_no_added_part_in_either_version(noisier):
    sounds = [words(8), words(8)]
    sounds[noisier] = sounds[noisier] + noise(8) / 30
    assert not residue(sounds, noisier).is_doubtful.any()


@pytest.mark.parametrize("noisier", [0, 1])
@pytest.mark.parametrize("voiced", [0, 1])
def test_an_added_part_is_placed_in_time_and_in_its_version_despite_a_delay_and_a_gain(voiced, noisier):
    sounds = [music(8, seed=1), 0.5 * np.roll(music(8, seed=1), 37)]
    cut(sounds[voiced], 3, 5)[:] += words(2) / 20
    found = residue(sounds, noisier)
    seconds = FRAMES[found.is_doubtful] / FRAME_RATE
    assert len(seconds) > FRAME_RATE / 2
    assert 2.7 < seconds.min() < seconds.max() < 5.3
    assert set(found.side[found.is_sure]) == {(1, -1)[voiced]}
