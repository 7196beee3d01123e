"""Each feature against librosa, SciPy, polynomial roots, or a signal whose answer is known."""

import itertools

import librosa
import numpy as np
import pytest
from scipy import fft, linalg, signal, stats

from earmark import features
from earmark.features import cepstra, prediction, weighted
from earmark.features.blocks import HERTZ, HOP, PADDING, WINDOW, blocks
from tests.sounds import RATE, music, noise, tone

SOUND = music(1, seed=3) + noise(1) / 30


def block_of(sound):
    return next(blocks([sound]))


def windows_of(block, samples=None):
    samples = block.samples if samples is None else samples
    frames = np.lib.stride_tricks.sliding_window_view(samples[PADDING - 80 :].astype(float), WINDOW)[::HOP][
        : len(block)
    ]
    return frames - frames.mean(axis=1, keepdims=True)


def middle(sound, name):
    return np.median(features.extract((sound, RATE), [name])[name][5:-5], axis=0)


def mel_bank(bands, low, high):
    return librosa.filters.mel(sr=RATE, n_fft=512, n_mels=bands, fmin=low, fmax=high, htk=True, norm=None).T


def vowel(formants, seconds=1):
    poles = [0.97 * np.exp(sign * 2j * np.pi * hertz / RATE) for hertz in formants for sign in (1, -1)]
    sound = signal.lfilter([1], np.poly(poles).real, noise(seconds))
    return (0.1 * sound / sound.std()).astype(np.float32)


def test_spectra_are_those_of_pre_emphasised_hamming_frames():
    block = block_of(SOUND)
    frames = windows_of(block, signal.lfilter([1, -0.97], 1, block.samples))
    expected = np.abs(np.fft.rfft(frames * signal.windows.hamming(WINDOW), 512)) ** 2
    np.testing.assert_allclose(block.emphasised, expected, rtol=1e-2, atol=1e-6)


def test_a_click_lies_in_the_frame_and_step_of_its_time():
    click = np.zeros(RATE, np.float32)
    click[round(0.51 * RATE)] = 1
    block = block_of(click)
    assert block.power.sum(axis=1).argmax() == 25
    assert block.fine.sum(axis=1).argmax() == 12


def test_mfcc_agrees_with_librosa():
    emphasised = block_of(SOUND).emphasised
    bands = emphasised @ mel_bank(24, 60, 3800)
    bands += bands.mean(axis=1, keepdims=True) * 10 ** (-cepstra.MFCC_FLOOR_DB / 10)
    expected = librosa.feature.mfcc(S=np.log(bands).T, n_mfcc=13)[1:].T
    np.testing.assert_allclose(features.mfcc(emphasised), expected, atol=1e-3)


def test_the_predictor_solves_the_normal_equations():
    lags = np.array(
        [[frame[k:] @ frame[: WINDOW - k] for k in range(13)] for frame in windows_of(block_of(noise(0.2)))]
    )
    expected = [[1, *-linalg.solve_toeplitz(row[:-1], row[1:])] for row in lags]
    np.testing.assert_allclose(features.predictor(lags), expected, atol=1e-4)


@pytest.mark.parametrize("sound", [SOUND, tone(1000), tone(7900), tone(60), np.zeros(800, np.float32), noise(1)])
def test_line_frequencies_are_the_roots_of_p_and_q(sound):
    emphasised = block_of(sound).emphasised
    lags = np.fft.irfft(emphasised.astype(float))[:, :13] * [1.0001, *[1] * 12]
    polynomials = features.predictor(lags)
    for a, lines in zip(np.pad(polynomials, [(0, 0), (0, 1)]), features.line_frequencies(polynomials), strict=True):
        angles = np.angle(np.concatenate([np.roots(a + a[::-1]), np.roots(a - a[::-1])]))
        expected = np.sort(angles[(angles > 1e-6) & (angles < np.pi - 1e-6)]) * RATE / 2 / np.pi
        np.testing.assert_allclose(lines, expected, atol=0.1)
    np.testing.assert_allclose(features.lsp(emphasised), features.line_frequencies(polynomials), atol=25)


def test_the_model_cepstrum_is_that_of_the_model_spectrum():
    a = np.poly([0.9j, -0.9j, 0.5, -0.3]).real
    expected = 2 * np.fft.irfft(-np.log(np.abs(np.fft.rfft(a, 4096))))[1:5]
    np.testing.assert_allclose(prediction.model_cepstrum(a[None])[0], expected, atol=1e-6)


def test_plp_follows_hermansky_step_by_step():
    power = block_of(vowel([500, 1500, 2500])).power[20].astype(float)
    barks = 6 * np.log(HERTZ / 600 + np.sqrt((HERTZ / 600) ** 2 + 1))
    bands = []
    for centre in np.linspace(0, barks[-1], 21):
        z, w = centre - barks, 1200 * np.pi * np.sinh(centre / 6)
        shapes = [0, 10 ** (2.5 * (z + 0.5)), 1, 10 ** (0.5 - z)]
        masking = np.select([z < -1.3, z < -0.5, z < 0.5, z < 2.5], shapes)
        bands.append(masking @ power * (w**2 + 56.8e6) * w**4 / ((w**2 + 6.3e6) ** 2 * (w**2 + 0.38e9)))
    bands = np.array([bands[1], *bands[1:-1], bands[-2]])
    lags = np.fft.irfft((bands + bands.mean() * 1e-5) ** (1 / 3))[:13]
    a = [1, *-linalg.solve_toeplitz(lags[:-1], lags[1:])]
    expected = 2 * np.fft.irfft(-np.log(np.abs(np.fft.rfft(a, 4096))))[1:13]
    auditory = features.auditory_spectrum(power[None].astype(np.float32))
    np.testing.assert_allclose(features.plp(auditory)[0], expected, atol=1e-4)


def test_loudness_doubles_in_nine_decibels_and_follows_the_ear():
    assert middle(tone(1000), "loudness") / middle(tone(1000) / 8**0.5, "loudness") == pytest.approx(2, rel=1e-3)
    assert middle(tone(100), "loudness") < middle(tone(1000), "loudness") / 3


def test_levels_and_zero_crossings():
    assert middle(tone(1000), "energy") == pytest.approx(10 * np.log10(0.125), abs=0.01)
    assert middle(tone(1010), "zcr") == pytest.approx(2020 / RATE, abs=0.002)
    block = block_of(SOUND)
    expected = np.average(windows_of(block) ** 2, axis=1, weights=signal.windows.hamming(WINDOW))
    np.testing.assert_allclose(features.levels(block.around_frames(WINDOW)).intensity, expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("hertz", "harmonics"),
    [
        *itertools.product([55, 82.4, 123, 220, 440, 700, 1046.5, 1500], [(1,), (1, 2, 3, 4, 5)]),
        *itertools.product([55, 123, 440], [(2, 3, 4)]),
    ],
)
def test_pitch_is_the_fundamental_even_when_that_is_missing(hertz, harmonics):
    sound = sum(tone(hertz * k) / k for k in harmonics)
    assert middle(sound, "pitch") == pytest.approx(hertz, rel=0.015)


def test_noise_and_silence_have_no_pitch():
    for sound in (noise(1), np.zeros(RATE, np.float32)):
        assert not features.extract((sound, RATE), ["pitch"])["pitch"].any()


def test_spectral_shape_agrees_with_librosa_and_scipy():
    power = block_of(SOUND).power
    spectra = features.shares(power)
    np.testing.assert_allclose(
        features.centroid(spectra), librosa.feature.spectral_centroid(S=power.T, sr=RATE)[0], 1e-4
    )
    np.testing.assert_allclose(features.entropy(spectra), stats.entropy(power, base=2, axis=1), rtol=1e-4)
    for found, share in zip(features.roll_offs(spectra).T, (0.25, 0.5, 0.75, 0.9), strict=True):
        np.testing.assert_allclose(found, librosa.feature.spectral_rolloff(S=power.T, sr=RATE, roll_percent=share)[0])
    unit = librosa.util.normalize(np.sqrt(power), norm=2, axis=1)
    np.testing.assert_allclose(features.flux(spectra)[1:], np.linalg.norm(np.diff(unit, axis=0), axis=1), atol=1e-3)


def test_centroid_of_a_tone_and_of_white_noise():
    assert middle(tone(1234), "centroid") == pytest.approx(1234, rel=0.01)
    assert middle(noise(2), "centroid") == pytest.approx(4000, rel=0.05)


@pytest.mark.parametrize("octave", [3, 4, 6])
def test_chroma_names_the_notes_of_a_chord(octave):
    chord = sum(tone(librosa.note_to_hz(f"{note}{octave}")) for note in ("D", "F#", "A"))
    assert set(np.argsort(middle(chord, "chroma"))[-3:]) == {2, 6, 9}


def test_delta_is_the_slope_of_five_frames_within_each_stretch():
    values = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)
    expected = [signal.savgol_filter(part, 5, 1, deriv=1, axis=0, mode="nearest") for part in (values[:8], values[8:])]
    np.testing.assert_allclose(features.delta(values, np.array([0, 8, 20])), np.vstack(expected), atol=1e-5)


def test_wmfcc_follows_formulas_6_to_8():
    emphasised = block_of(SOUND).emphasised
    lines = features.lsp(emphasised)
    centres = librosa.mel_frequencies(28, fmin=0, fmax=8000, htk=True)[1:-1]
    for spectrum, f, found in zip(emphasised, lines, features.wmfcc(emphasised, lines), strict=True):
        inner = [1 / (f[i] - f[i - 1]) + 1 / (f[i + 1] - f[i]) for i in range(1, 11)]
        weights = np.interp(centres, f, [1 / (f[1] - f[0]), *inner, 1 / (f[11] - f[10])])
        energies = np.sqrt(spectrum) @ mel_bank(26, 0, 8000)
        energies += energies.mean() * 10 ** (-weighted.FLOOR_DB / 10)
        np.testing.assert_allclose(found, fft.dct(np.log(weights / weights.sum() * energies))[1:14] / 52, atol=1e-4)


def test_the_weights_are_highest_at_a_formant():
    weights = features.band_weights(features.lsp(block_of(vowel([2000])).emphasised))
    np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)
    assert weighted.BAND_CENTRES[weights.mean(axis=0).argmax()] == pytest.approx(2000, abs=150)
