"""Temporal statistics of an excerpt: dynamic range, attacks and decays, modulation spectra and pulse clarity."""

import numpy as np

from earmark.arrays import Array, Floats
from earmark.features.banks import triangles
from earmark.features.blocks import HOP_SECONDS, PRE_EMPHASIS
from earmark.features.weighted import BAND_CENTRES
from earmark.neighbours.excerpts import Excerpt, earlier, moments


def _means(groups: Array) -> Floats:
    """The matrix that averages columns by their group's number."""
    members = groups[:, None] == np.unique(groups)
    return np.asarray(members / members.sum(axis=0), np.float32)


# From squared mel bands to eight wider ones and their sum. The pre-emphasis is undone below 1 kHz.
_WIDE = _means(np.searchsorted([120, 250, 500, 1000, 1800, 3000, 4800], BAND_CENTRES))
_WIDE *= 1 + 1 / ((BAND_CENTRES[:, None] / 1000) ** 2 + (1 - PRE_EMPHASIS) / 4)
_WIDE = np.column_stack([_WIDE, _WIDE.sum(axis=1)])
_REGISTERS = _means(np.array([0, 0, 1, 1, 1, 2, 2, 2]))
_SCALES = np.array([1, 2, 4, 8, 16, 32])[:, None]  # in frames: from a rattle to a swell
_SIZE = 512  # room for the longest excerpt and the longest beat
_RATES = triangles(np.array([0, 0.7, 1.4, 2.2, 3.3, 5, 7.5, 11, 17, 25.1]), np.fft.rfftfreq(_SIZE, HOP_SECONDS)) / 256
_BEAT_LAGS = slice(12, 76)  # 250 down to 40 beats a minute


def envelopes(excerpt: Excerpt) -> Floats:
    """The power in eight bands and in all together, with 1 at the peak: (frames, 9)."""
    bands = excerpt["band_energies"]
    power = np.square(bands / bands.max()) @ _WIDE
    power /= power.max()
    floor = (power.max(axis=0) + power[:, -1:]) * np.float32(1e-5) + np.float32(1e-8)
    return np.asarray(power + floor, np.float32)


def dynamics(excerpt: Excerpt, power: Floats) -> list[Array]:
    """The spread and skew of each band's level and of its delta. Skew tells attacks from decays."""
    levels = np.log(power)
    return list(moments(np.hstack([levels, levels - earlier(levels, 1)]), excerpt.shares, 0.1)[1:])


def fluctuation(excerpt: Excerpt, power: Floats, cepstrum: Floats) -> list[Array]:
    """How much the bands and the spectral envelope change at each rate, and whether evenly, in bursts or to a beat."""
    amplitudes = np.sqrt(np.sqrt(power))
    amplitudes /= excerpt.spans[0] @ amplitudes
    return [*_by_scale(amplitudes, excerpt.spans), *_by_rate(amplitudes, cepstrum, excerpt.spans)]


def _by_scale(amplitudes: Floats, spans: Floats) -> list[Array]:
    """Haar wavelets: the mean of what follows each frame, less the mean of what came before."""
    running = np.cumsum(amplitudes - 1, axis=0)
    running = np.vstack([np.zeros_like(running[:1]), running])
    frames = np.arange(len(amplitudes))
    before, after = (running.take(frames + shift, axis=0, mode="clip") for shift in (-_SCALES, _SCALES))
    changes = np.abs(before + after - 2 * running[:-1]) / _SCALES[:, :, None].astype(np.float32)
    depths = np.sqrt(spans @ (changes * changes)) + np.float32(0.005)
    evenness = (spans @ changes / depths)[:, :, :-1] @ _REGISTERS
    return [np.hstack(np.log(depths / (spans @ amplitudes))), np.hstack(evenness)]


def _by_rate(amplitudes: Floats, cepstrum: Floats, spans: Floats) -> list[Array]:
    """Modulation spectra of bass, middle, treble and cepstrum, and the autocorrelation of onsets."""
    registers = amplitudes[:, :-1] @ _REGISTERS
    onsets = np.maximum(registers - earlier(registers, 2), 0)
    signals = np.hstack([4 * registers, cepstrum[:, 1:9], onsets]).T
    signals = (signals - (spans @ signals.T)[:, :, None]) * np.sqrt(spans)[:, None]
    spectra = np.square(np.abs(np.fft.rfft(signals * _SIZE, _SIZE, norm="forward")))  # `norm` keeps it in float32
    by_rate = spectra[:, :-3] @ _RATES
    depths = np.log(np.add.reduceat(by_rate, [0, 1, 2, 3, 5, 8], axis=1) + np.float32(1e-3))
    repeats = np.fft.irfft(spectra[:, -3:] + 0j)
    pulse = repeats[:, :, _BEAT_LAGS].max(axis=2) / (repeats[:, :, 0] + np.float32(1e-4))
    return [depths.reshape(len(spans), -1), pulse]
