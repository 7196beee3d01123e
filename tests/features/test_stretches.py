import numpy as np
import pytest

from earmark import features
from earmark.analysis import FRAMES, VOICE, analyse
from earmark.features.stored import COLUMNS, decoded
from earmark.features.stretches import Stretches, is_silent
from tests.sounds import RATE, music, noise, tone

SOUND = np.concatenate([music(1, seed=2), tone(200, 0.4), tone(3000, 0.2), noise(0.4)])


def stored(sound):
    return Stretches.whole(analyse([sound], [FRAMES, VOICE]).tables)


@pytest.mark.parametrize("name", COLUMNS)
def test_a_stored_feature_is_within_half_a_step_of_the_measured_one(name):
    column, measured = COLUMNS[name], features.extract((SOUND, RATE), [name])[name]
    expected = column.scale(measured).reshape(len(measured), -1)
    np.testing.assert_allclose(decoded(stored(SOUND).tables["frames"], name), expected, atol=0.51 * column.step)


def test_no_feature_of_a_stretch_depends_on_the_gain():
    loud, quiet = stored(SOUND), stored(SOUND * np.float32(10 ** (-50 / 20)))
    for name in features.PAPER_FEATURES:
        assert np.abs(loud[name] - quiet[name]).mean() <= 0.01 * np.abs(loud[name]).max(), name


def test_stretches_read_alike_alone_and_among_others():
    tables = stored(SOUND).tables
    both = Stretches.cut(tables, np.array([3, 20]), np.array([9, 31]))
    second = both.select(np.array([1]))
    assert both.lengths.tolist() == [12, 22]
    for name in ("mfcc_delta", "energy", "chroma", "pitch_delta"):
        np.testing.assert_array_equal(both[name][12:], second[name])
        np.testing.assert_array_equal(Stretches.joined([second, both])[name][22:], both[name])


def test_trimming_takes_the_quiet_ends():
    skipped, heard = stored(np.pad(tone(440, 0.4), (RATE, RATE // 2))).trimmed()
    assert skipped == pytest.approx(50, abs=2)
    assert heard.lengths[0] == pytest.approx(20, abs=4)


@pytest.mark.parametrize(
    ("sound", "silent"),
    [
        (np.zeros(RATE), True),
        (np.full(RATE, 0.25), True),
        (np.random.default_rng(0).integers(-1, 2, RATE) / 32768, True),
        (SOUND * 1e-4, False),
        (noise(1) / 100, False),
    ],
)
def test_dither_is_silence_and_quiet_sound_is_not(sound, silent):
    assert is_silent(features.extract((sound, RATE), ["energy"])["energy"]) == silent
