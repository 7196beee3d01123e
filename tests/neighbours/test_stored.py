import io

import numpy as np
import pytest
import soundfile

from earmark.analysis import NEIGHBOURS, analyse
from earmark.audio import RATE
from earmark.features import extract
from earmark.neighbours import timbre
from earmark.neighbours.layout import CEPSTRAL_STEP, STATISTICS
from earmark.neighbours.space import fit_space, place
from earmark.summaries import summarise
from tests.kinds import hiss, thump, tick
from tests.sounds import music, noise

SHIPPED = fit_space(np.empty((0, STATISTICS)), np.empty((0, STATISTICS)))


def tables(sound):
    return analyse([np.asarray(sound, np.float32)], [NEIGHBOURS]).tables


def apart(*sounds):
    """The distance from the first sound to each of the others, in the shipped space."""
    summaries = [summarise(sound if isinstance(sound, tuple | io.BytesIO) else (sound, RATE)) for sound in sounds]
    places = place(np.vstack([summary["summary"] for summary in summaries]), SHIPPED)
    return places.distances(places)[0, 1:]


def beats(a_minute, seed):
    sound = np.zeros(11 * RATE)
    for number, at in enumerate(np.arange(0, 10, 60 / a_minute)):
        sound[round(at * RATE) :][:1598] += thump(seed + number)[:1598] + tick(seed + number)
    return sound[: 10 * RATE] + noise(10, seed) / 100


def chords(semitones, roots):
    time = np.arange(RATE) / RATE
    notes = ([220 * 2 ** ((root + step) / 12) for step in semitones] for root in roots)
    return np.hstack([sum(np.sin(2 * np.pi * f * time) for f in chord) * np.exp(-2 * time) / 5 for chord in notes])


def test_a_summary_is_under_two_kilobytes_whatever_the_length():
    sizes = {sum(table.nbytes for table in tables(sound).values()) for sound in (thump(0), noise(70))}
    assert len(sizes) == 1
    assert sizes.pop() < 2000


def test_the_summary_is_the_one_that_libraries_hold_and_the_shipped_start_was_fitted_to():
    """If this fails, the library's format has changed, and training/neighbours.py must be run again."""
    summary = tables(music(4) + noise(4) / 10)["summary"][0].astype(float)
    expected = [
        -0.593, 0.151, 0.119, -0.014, 0.753, 0.221, -0.841, -1.462, -2.629, -0.235,
        0.56, -1.752, -1.554, -1.902, -0.07, -0.748, -2.277, -1.075, 0.305, -0.185,
    ]  # fmt: skip
    np.testing.assert_allclose([piece.mean() for piece in np.array_split(summary, 20)], expected, atol=0.01)


@pytest.mark.parametrize("gain", [1e-3, 3e4, -1])
def test_gain_changes_nothing(gain):
    sound = np.r_[music(3), np.zeros(RATE), tick(0)]
    for name, table in tables(sound * gain).items():
        np.testing.assert_allclose(table, tables(sound)[name], atol=0.02 if table.dtype == np.float16 else 4)


@pytest.mark.parametrize("options", [{"format": "MP3"}, {"format": "OGG"}])
def test_codec_and_sample_rate_change_little(options):
    file = io.BytesIO()
    soundfile.write(file, music(4, rate=44100), 44100, **options)
    file.seek(0)
    encoded, narrow, other = apart(music(4), file, (music(4, rate=8000), 8000), music(4, seed=1))
    assert max(encoded, narrow) < other / 2


def test_silence_around_a_drum_hit_changes_little():
    padded, other = apart(tick(0), np.pad(tick(0), (12345, 40 * RATE)), thump(0))
    assert padded < other / 4


def test_a_long_recording_lies_by_a_short_clip_of_its_kind():
    clip, other = apart(np.tile(music(13), 12), music(3), hiss(0))
    assert clip < other / 5


def test_all_of_a_long_recording_counts():
    first, second = np.tile(music(10), 6), hiss(0, 60) / 3
    both, to_first, to_second = (tables(s)["summary"][0].astype(float) for s in (np.r_[first, second], first, second))
    gap = to_first - to_second
    assert 0.25 < (both - to_second) @ gap / (gap @ gap) < 0.75
    drift = tables(np.r_[first, second])["drift"][0]
    assert np.corrcoef(drift, gap)[0, 1] > 0.95


def test_tempo_tells_the_same_drums_apart():
    alike, faster = apart(beats(90, 0), beats(94, 100), beats(170, 0))
    assert alike < faster / 3


def test_harmony_tells_the_same_tones_apart_in_any_key():
    roots = np.array([0, 5, 7, 0])
    transposed, clusters = apart(chords((0, 4, 7), roots), chords((0, 4, 7), roots + 2), chords((0, 1, 6), roots))
    assert transposed < clusters / 2


@pytest.mark.parametrize("sound", [np.zeros(RATE), np.full(RATE, 0.5), [0.5]], ids=["zeros", "offset", "one sample"])
def test_silence_has_no_rows(sound):
    assert {len(table) for table in tables(sound).values()} == {0}


@pytest.mark.parametrize(
    "sound",
    [[0.5, -0.5], np.eye(1, RATE, 0)[0], np.eye(1, RATE, RATE - 1)[0], (-1.0) ** np.arange(RATE), noise(1) * 1e9],
    ids=["two samples", "first click", "last click", "half the rate", "huge"],
)
@pytest.mark.filterwarnings("error")
def test_odd_sounds_have_a_finite_summary(sound):
    assert all(len(table) == 1 and np.isfinite(table).all() for table in tables(sound).values())


def test_the_wmfcc_summary_is_the_mean_and_spread_of_its_frames():
    sound, names = np.tile(music(7), 5) + noise(35) / 10, ["wmfcc", "wmfcc_delta", "wmfcc_delta_delta"]
    features, stored = extract((sound, RATE), names), tables(sound)
    frames = np.hstack([features[name] for name in names])
    expected = np.r_[frames.mean(axis=0), frames.std(axis=0)]
    np.testing.assert_allclose(stored["wmfcc_summary"][0] * CEPSTRAL_STEP, expected, atol=CEPSTRAL_STEP)
    assert np.abs(stored["wmfcc_summary"] - stored["mfcc_summary"]).max() * CEPSTRAL_STEP > 0.02


def test_octave_sums_match_their_plain_twin():
    power = np.random.default_rng(0).uniform(0.1, 1, (12, 60)).astype(np.float32)
    logs, edges, lags = np.log(power), np.array([6, 20, 54]), np.array([0, 3])
    means = np.empty((4, 12, 2), np.float32)
    timbre._sum_octaves(power, logs, edges, lags, np.empty_like(power), means)
    ripple = logs - np.mean([np.roll(logs, shift, axis=1) for shift in (-6, -3, 3, 6)], axis=0)
    plain = np.array([power, logs, ripple**2, ripple * ripple[np.maximum(np.arange(12) - 3, 0)]])
    np.testing.assert_allclose(means, np.stack([plain[..., 6:20].mean(2), plain[..., 20:54].mean(2)], 2), atol=1e-5)
