"""Timbre statistics of an excerpt: its spectral envelope, its spectral fine structure, and its impulsiveness."""

import numpy as np

from earmark.arrays import Array, Floats, Integers
from earmark.compiled import kernel
from earmark.features.banks import cosines, floored, triangles
from earmark.features.blocks import FINE_HERTZ, HOP, PADDING
from earmark.features.crackle import unevenness
from earmark.features.weighted import BANDS
from earmark.neighbours.excerpts import Excerpt, earlier, moments

_COSINES = cosines(BANDS, 12)
_FLOOR_DB = 22  # of magnitude: codecs leave holes in bands that lie 45 dB under the rest
_MOVING = 8  # the level and the seven broadest cepstral coefficients
_UPPER = np.triu_indices(_MOVING)
_BASS = triangles(np.geomspace(25, 400, 9), FINE_HERTZ[FINE_HERTZ < 400])
_OCTAVES = np.searchsorted(FINE_HERTZ, [45, 200, 400, 800, 1600, 3200, 5000, 7300])  # above, resamplers differ
_STEP_LAGS = np.array([0, 1, 3, 8])


def cepstra(excerpt: Excerpt) -> Floats:
    """The level, then 12 mel cepstral coefficients over the whole band: (frames, 13)."""
    bands = excerpt["band_energies"]
    logs = 2 * np.log(floored(bands / bands.max() + np.float32(1e-4), _FLOOR_DB))
    return np.column_stack([logs.sum(axis=1) * np.float32(3 / BANDS), logs @ _COSINES])


def colour(excerpt: Excerpt, cepstrum: Floats) -> list[Array]:
    """The mean and spread of the spectral envelope, and the covariance of its deltas."""
    outline = [
        excerpt["entropy"],
        4 * excerpt["flux"],
        np.log(excerpt["centroid"] + 50),
        np.log(excerpt["zcr"] + 0.005),
    ]
    means, spreads, _ = moments(np.column_stack([cepstrum[:, 1:], *outline]), excerpt.shares, 0.05)
    moves = cepstrum[:, :_MOVING] - earlier(cepstrum[:, :_MOVING], 2)
    moves = moves - (excerpt.shares @ moves)[:, None]
    # Log-Euclidean mapping: the matrix logarithms of covariances can be compared and averaged as plain vectors.
    sizes, axes = np.linalg.eigh((moves * excerpt.shares[:, :, None]).mT @ moves)
    logarithm = (axes * np.log(np.maximum(sizes, 0) + 0.05)[:, None]) @ axes.mT
    return [means, spreads, logarithm[:, _UPPER[0], _UPPER[1]]]


def partials(excerpt: Excerpt) -> list[Array]:
    """The bass spectrum in detail, and each octave's tonality (inverse flatness) and stability of partials."""
    fine = excerpt.measured.block.fine[excerpt.steps]
    totals = fine @ np.ones(fine.shape[1], np.float32)
    totals += totals.max() * np.float32(1e-5) + np.float32(1e-30)
    power: Floats = fine * np.reciprocal(totals)[:, None]
    power += np.float32(1e-9)
    sums = np.empty((2 + len(_STEP_LAGS), len(fine), len(_OCTAVES) - 1), np.float32)
    _sum_octaves(power, np.log(power), _OCTAVES, _STEP_LAGS, np.empty_like(power), sums)
    peakiness, ripple = np.maximum(np.log(sums[0]) - sums[1], 0), sums[2] + np.float32(0.01)
    held = [sums[2 + i] / np.sqrt(ripple * earlier(ripple, lag)) for i, lag in enumerate(_STEP_LAGS) if lag]
    values = np.hstack([np.log(peakiness + np.float32(0.1)), np.log(ripple), *held])
    bass = np.log(power[:, : len(_BASS)] @ _BASS + np.float32(1e-3))
    return [*moments(values, excerpt.step_shares, 0.05)[:2], excerpt.step_shares @ bass]


def crackle(excerpt: Excerpt) -> list[Array]:
    """Impulsiveness: the kurtosis of the differenced waveform within a frame, at one sample, 1 ms and 4 ms."""
    frames = excerpt.frames
    samples = excerpt.measured.block.samples[PADDING + frames.start * HOP - 1 : PADDING + frames.stop * HOP]
    return list(moments(np.log(unevenness(samples) - np.array([0, 0.95, 0.98], np.float32)), excerpt.shares, 0.05)[:2])


@kernel
def _sum_octaves(power: Floats, logs: Floats, edges: Integers, lags: Integers, ripple: Floats, means: Floats) -> None:
    """Each octave's mean power, mean logarithm, and mean product of its ripple with the ripple `lags` steps before.

    The ripple is the fine structure: the log spectrum less its local mean over frequency.
    """
    for step in range(len(power)):
        for octave in range(len(edges) - 1):
            low, width = edges[octave], edges[octave + 1] - edges[octave]
            bins, around, now = power[step, low:], logs[step, low - 6 :], ripple[step, low:]
            total = log_total = np.float32(0)
            for i in range(width):
                total += bins[i]
                log_total += around[i + 6]
                now[i] = around[i + 6] - np.float32(0.25) * (around[i] + around[i + 3] + around[i + 9] + around[i + 12])
            means[0, step, octave], means[1, step, octave] = total / width, log_total / width
            for k in range(len(lags)):
                before, total = ripple[step - lags[k] if step > lags[k] else 0, low:], np.float32(0)
                for i in range(width):
                    total += now[i] * before[i]
                means[2 + k, step, octave] = total / width
