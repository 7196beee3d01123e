"""Spectral envelopes, rebuilt from the MFCC and the energy that a library stores, and their correlation along a line.

A row of *envelopes* is one frame: its 12 MFCC, then its energy in dB.
"""

import numpy as np

from earmark.arrays import Array, Floats
from earmark.copies.votes import OFFSET, PITCH, TEMPO
from earmark.features.banks import cosines, mel_edges
from earmark.features.blocks import HERTZ, HOP_SECONDS, PRE_EMPHASIS
from earmark.features.cepstra import COEFFICIENTS, MFCC_BANDS
from earmark.features.measured import Measured
from earmark.features.stored import decoded

NO_ENVELOPES = np.empty((0, COEFFICIENTS + 1), np.float32)
BAND_CENTRES = mel_edges(MFCC_BANDS, 60, 3800)[1:-1]
"""In hertz, as `features.cepstra` has them."""
_INVERSE_DCT = cosines(MFCC_BANDS, COEFFICIENTS).T
_DE_EMPHASIS = (np.abs(1 - PRE_EMPHASIS * np.exp(-1j * np.pi * BAND_CENTRES / HERTZ[-1])) ** -2).astype(np.float32)
_NEPERS_PER_DB = np.float32(np.log(10) / 10)  # of power

_BASS_BANDS = 2  # under 250 Hz, which a small loudspeaker does not play
# Levels are smoothed over 80 ms, as a room smears them. Their mean over half a second is taken out, and with it the
# channel's response and the timbre that two pieces may share.
_SMOOTHING_FRAMES, _TREND_FRAMES = 4, 25
_FEWEST_FRAMES = 150  # under 3 s, unrelated sounds correlate too often
# Empirical: on lines near the threshold, unrelated sounds correlate at 0.1 (0.3 if they share instruments), and copies
# in a noisy room at 0.5. Two Gaussians give a log-likelihood ratio that is linear in the correlation.
_EVEN_CORRELATION, _NATS_PER_CORRELATION = 0.3, 25.0


def clip_envelopes(measured: Measured) -> Floats:
    """The envelopes of a block's core."""
    return np.column_stack([measured["mfcc"], measured["energy"]])[measured.block.core]


def stored_envelopes(frames: Array) -> Floats:
    """The envelopes in rows of the `frames` table."""
    return np.column_stack([decoded(frames, "mfcc"), decoded(frames, "energy")])


def band_powers(envelopes: Floats) -> Floats:
    """The power at each of `BAND_CENTRES`, which sums to the frame's energy: (frames, 24)."""
    bands = np.exp(envelopes[:, :-1] @ _INVERSE_DCT)
    gains = np.exp(envelopes[:, -1] * _NEPERS_PER_DB) / (bands @ _DE_EMPHASIS)
    return np.asarray(bands * _DE_EMPHASIS * gains[:, None])


def envelope_evidence(envelopes: Floats, start: float, frames: Array, line: Array) -> float:
    """Evidence in nats that a clip's envelopes, which begin at second `start`, follow a recording's along a line."""
    rows = (line[OFFSET] + line[TEMPO] * (start + (np.arange(len(envelopes)) + 0.5) * HOP_SECONDS)) // HOP_SECONDS
    inside = (rows >= 0) & (rows < len(frames))
    if np.count_nonzero(inside) < _FEWEST_FRAMES:
        return 0.0
    places = np.interp(BAND_CENTRES / line[PITCH], BAND_CENTRES, np.arange(MFCC_BANDS))
    transposition = np.maximum(1 - np.abs(np.arange(MFCC_BANDS)[:, None] - places), 0)
    theirs = band_powers(stored_envelopes(frames[rows[inside].astype(np.int64)])) @ transposition
    # The floor stands for the noise and reverberation that fill the recording's quiet moments in the clip.
    ours, theirs = _fluctuation(band_powers(envelopes[inside])), _fluctuation(theirs + theirs.mean(axis=0))
    correlation = np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-9)
    return float(_NATS_PER_CORRELATION * (correlation - _EVEN_CORRELATION))


def _fluctuation(powers: Array) -> Array:
    """Log levels less their trend in time and each frame's mean, so that a shared rhythm counts for nothing."""
    levels = np.log(_moving_mean(powers[:, _BASS_BANDS:], _SMOOTHING_FRAMES))
    levels -= _moving_mean(levels, _TREND_FRAMES)
    return np.asarray(levels - levels.mean(axis=1, keepdims=True))


def _moving_mean(rows: Array, width: int) -> Array:
    """Over `width` rows. The ends are mirrored."""
    before, after = rows[: width // 2 + 1][::-1], rows[: -((width + 1) // 2) : -1]
    sums = np.concatenate([before, rows, after]).cumsum(axis=0, dtype=np.float64)
    return np.asarray((sums[width:] - sums[:-width]) / width)
