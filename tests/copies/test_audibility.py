"""What counts as missing from a copy, and what is only masked."""

import numpy as np
import pytest
from scipy import signal

from earmark.analysis import analyse
from earmark.copies import audibility
from earmark.copies.envelopes import BAND_CENTRES, band_powers, envelope_evidence
from earmark.library.copies import CLIP
from tests.copies.parts import as_mp3, copies_in, part_of
from tests.copies.synthetic import random_peaks
from tests.sounds import RATE, cut, music, noise, words

BED = 0.5 * music(12, seed=1)
ADVERT = BED + words(12, seed=2)


@pytest.fixture(scope="module")
def advert():
    return part_of(ADVERT)


CHANNELS = {
    "mp3": as_mp3,
    "quiet": lambda sound: sound / 100,
    "telephone": lambda sound: signal.sosfilt(signal.butter(4, (300, 3400), "band", fs=RATE, output="sos"), sound),
    "noise": lambda sound: sound + noise(12),
    "talked over": lambda sound: sound + words(12, seed=3),
    "ducked": lambda sound: sound * np.interp(np.arange(len(sound)) / RATE, (6, 7), (1, 0.2)),
}


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_channel_or_added_sound_takes_nothing_away(advert, channel):
    (copy,) = copies_in(advert, CHANNELS[channel](ADVERT))
    assert copy.heard > 0.9


@pytest.mark.parametrize("over", [0, words(12, seed=3)], ids=["alone", "under other words"])
def test_the_bed_lacks_the_words(advert, over):
    (copy,) = copies_in(advert, BED + over)
    assert copy.hearing.missing_share > 0.25


def test_an_excerpt_is_its_share_of_the_recording(advert):
    (copy,) = copies_in(advert, cut(ADVERT, 3, 9))
    assert copy.heard == pytest.approx(0.5, abs=0.05)


def test_a_copy_that_outlasts_the_history_is_judged_from_end_to_end():
    song = np.concatenate([music(20, seed) for seed in range(9)])
    aired = song.copy()
    cut(aired, 20, 23)[:] = 0
    (copy,) = copies_in(part_of(song), aired)
    assert copy.hearing.peaks == pytest.approx(copy.recording_peaks, abs=3)
    assert 20 < copy.hearing.worst_run <= copy.hearing.missing < 3 * 40


def test_envelopes_are_evidence_only_along_the_true_line(advert):
    faster = signal.resample_poly(cut(ADVERT, 2, 8.3), 20, 21)
    clip = analyse([(faster + noise(6) / 3).astype(np.float32)], (CLIP,)).tables["clip_envelopes"]
    true, false = (envelope_evidence(clip, 0, advert.tables["frames"][0], [at, 1.05, 1.05]) for at in (2, 5))
    assert false < 0 < 5 < true


def test_matches_equal_the_plain_ones():
    peaks, places = random_peaks(3, seed=1, rate=2000), random_peaks(3, seed=2)
    matched = np.zeros(len(places), bool)
    audibility._match(peaks, places[:, 0].copy(), places[:, 1].copy(), matched)
    distances = np.square((peaks[:, :2] - places[:, None, :2]) / (0.028, 3.4)).sum(axis=2)
    assert 0 < matched.sum() < len(places)
    np.testing.assert_array_equal(matched, (distances < 1).any(axis=1))


def test_smoothed_powers_equal_the_plain_ones():
    random = np.random.default_rng(0)
    envelopes = random.normal(0, 1, (50, 13)).astype(np.float32)
    seconds, hertz = np.sort(random.uniform(0, 1.1, 40)), random.uniform(150, 3400, 40)
    frames = (seconds[:, None] / 0.02).astype(int) + np.arange(-2, 3)
    bands = np.abs(BAND_CENTRES - hertz[:, None]).argmin(axis=1)
    expected = band_powers(envelopes)[frames.clip(0, 49), bands[:, None]] @ [1, 2, 3, 2, 1] / 9
    for some in (slice(None), slice(10, 20), slice(39, None)):
        rows, middles = audibility._around(seconds[some], 50)
        np.testing.assert_allclose(audibility._powers(envelopes[rows], middles, hertz[some]), expected[some], 1e-5)


def test_the_gain_is_taken_off_as_a_whole_then_by_octave_then_by_second():
    random = np.random.default_rng(0)
    differences, matched = random.normal(5, 3, 200), random.random(200) < 0.3
    seconds, hertz = np.sort(random.uniform(7, 30, 200)), random.uniform(150, 3400, 200)
    expected = differences - np.sort(differences[matched])[int(0.4 * matched.sum())]
    for groups in (np.floor(np.log2(hertz / 300)), np.floor(seconds - seconds[0])):
        for group in set(groups[matched]):
            known = np.sort(expected[matched & (groups == group)])
            expected[groups == group] -= known[int(0.4 * len(known))] * len(known) / (len(known) + 8)
    audibility._take_off_gain(differences, matched, seconds, hertz)
    np.testing.assert_allclose(differences, expected, atol=1e-9)
