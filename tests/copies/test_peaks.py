import numpy as np
import pytest

from earmark.copies import stored
from earmark.copies.peaks import HERTZ, RANK, SECONDS, find_peaks
from earmark.features.blocks import blocks
from tests.sounds import RATE, music, noise, tone


def peaks_of(sound, rank=stored.STORED_RANK, **options):
    return np.concatenate([find_peaks(block, rank) for block in blocks([sound.astype(np.float32)], **options)])


@pytest.mark.parametrize(("seconds", "hertz"), [(0.5, 440.0), (0.513, 1003.3), (0.527, 61.7), (0.539, 6001.9)])
def test_a_peak_is_placed_between_rows_and_bins(seconds, hertz):
    time = np.arange(RATE) / RATE
    peaks = peaks_of(np.sin(2 * np.pi * hertz * time) * np.exp(-(((time - seconds) / 0.04) ** 2)))
    best = peaks[peaks[:, RANK].argmin()]
    assert best[SECONDS] == pytest.approx(seconds, abs=0.002)
    assert best[HERTZ] == pytest.approx(hertz, abs=0.2)


@pytest.mark.parametrize("rank", [10, 36, 100])
def test_a_rank_is_a_number_of_peaks_a_second(rank):
    assert len(peaks_of(noise(20), rank)) / 20 == pytest.approx(rank, rel=0.2)


def test_peaks_are_in_order_and_do_not_depend_on_the_blocks():
    sound = music(9) + noise(9) / 10
    whole = peaks_of(sound)
    assert (np.diff(whole[:, SECONDS]) >= 0).all()
    np.testing.assert_allclose(peaks_of(sound, frames=50), whole, atol=1e-3)


def test_the_gain_changes_few_peaks():
    loud, quiet = (set(map(tuple, peaks_of(music(5) * gain)[:, :RANK].round(2))) for gain in (1, 0.01))
    assert len(loud & quiet) > 0.93 * len(loud | quiet)


@pytest.mark.parametrize(
    "sound", [np.zeros(RATE), np.ones(RATE), np.ones(1), tone(1000, 3), tone(440, 3) + tone(350, 3)]
)
def test_what_never_changes_has_no_peaks_away_from_its_ends(sound):
    seconds = peaks_of(sound)[:, SECONDS]
    assert not ((seconds > 0.05) & (seconds < len(sound) / RATE - 0.05)).any()


def test_the_stored_table_keeps_a_peak_closely():
    peaks = peaks_of(music(3))
    peaks[:, SECONDS] += 1000 * 3600
    assert (np.abs(stored.decoded(stored.encoded(peaks)) - peaks).max(axis=0) <= [0.00051, 0.0626, 0.126]).all()
    assert stored.PEAK.itemsize == 7
