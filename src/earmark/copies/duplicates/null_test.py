"""The null test: subtract one version's waveform from the other's, and look for sound in what is left.

A voice far under the music hardly changes the band levels, but it stands out of the residual. Coding noise is smooth
across frequency and follows the signal's level, whereas the partials of an added part form ridges in the residual's
spectrogram. The test needs two versions at exactly the same speed.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from earmark.arrays import Array, Flags, Floats
from earmark.copies.duplicates.alignment import Alignment, moving_sum
from earmark.copies.duplicates.spectra import FRAME_RATE, WAVEFORM_RATE
from earmark.features.measured import decibels

_HOP = WAVEFORM_RATE // FRAME_RATE
_WINDOW = np.hanning(513)[:-1].astype(np.float32)  # 64 ms, which resolves the harmonics of a low voice
_BINS = slice(8, 232)  # 125 to 3,600 Hz
_BLOCK_FRAMES = 1000  # each block has its own lag and filter
_LEAST_FRAMES = 50  # with fewer, the filter would absorb an added part
_LAG_SAMPLES = _HOP  # the error of the alignment by peaks is well within this
# The sizes of the filters, in frames and bins.
_PARTIAL, _NOTE, _ACROSS, _ALONG, _AROUND = (3, 2), (5, 9), (3, 17), (61, 3), (9, 17)
_LOG_BIAS_DB = 2.5  # the mean of the logarithm of a noise's power is this far under the logarithm of its mean
_GAIN_ERROR_DB = -20.0  # relative to a partial: what a compressor or an encoder's step size may leave of it
_MOST_FILTER_DB, _EDGE_BINS = 15.0, 17  # a bin that is so much weaker in one was cut off, and the filter's edge leaks
_OUTLIER_WEIGHT = 300.0  # a cell whose residual is 25 dB under its power counts half in the second fit
_INAUDIBLE_DB = -50.0  # relative to the frame's mean
_RIDGE_DB = 11.0  # over the expected residual, which noise seldom reaches
_WORD_FRAMES, _PHRASE_FRAMES = 15, 61  # the ridges are averaged over the first, and the rise over the second
# The limit on the ridges' excess in dB, summed over the bins and averaged over a word. Coarse coding leaves ridges of
# its own, so the limit grows with the pair's noise-to-signal ratio. The values are empirical.
_NOISE_RATIOS_DB, _LIMITS_DB = (-14.0, -8.0, 2.0), (1.0, 10.0, 60.0)
_STARVED_BIT_RATE = 36_000  # under this an encoder adds tones of its own, so the limit is at least the second of those
_SURE_STRENGTH = 8.0  # times the limit
# An added part raises its version's power by as much as it leaves in the residual. Distortion raises it by far less.
_LEAST_RISE, _MOST_RISE = 0.45, 3.0


class Residue(NamedTuple):
    """What the null test found. Each array has a value for each frame of the recording."""

    is_doubtful: Flags
    """Whether the residual holds more than coding noise."""
    is_sure: Flags
    """Whether it certainly holds an added part."""
    side: Array
    """1 where that sound seems to be the recording's, -1 where it seems to be the reference's, and otherwise 0."""


def null_test(
    waveform: Array, reference: Array, alignment: Alignment, wanted: Flags, *, bit_rate: float, noisier: int
) -> Residue:
    """Of the `wanted` frames. Both waveforms are mono, at `WAVEFORM_RATE`. `bit_rate` is the lower of the two.

    `noisier` is 0 for the recording or 1 for the reference. That one is predicted from the other, because a noisy
    predictor shrinks the fitted filter, which would leave the music's own partials in the residual.
    """
    least_limit = _LIMITS_DB[int(bit_rate < _STARVED_BIT_RATE)]
    strength, rise = np.zeros((2, len(wanted)))
    if len(waveform) and len(reference) and alignment.tempo == 1 and alignment.pitch == 1:
        offsets = alignment.places - np.arange(len(wanted))
        splices = np.flatnonzero(np.abs(np.diff(offsets)) > 1) + 1
        for piece in np.split(np.arange(len(wanted)), splices):
            frames = piece[wanted[piece]]
            for block in np.array_split(frames, len(frames) // _BLOCK_FRAMES + 1):
                if len(block) >= _LEAST_FRAMES:
                    spectra = _aligned_spectra(waveform, reference, block, round(np.median(offsets[block]) * _HOP))
                    strength[block], rise[block] = _ridges(
                        *_matched(spectra[noisier], spectra[1 - noisier]), least_limit
                    )
    side = np.sign(-rise if noisier else rise) * (np.abs(rise) > _LEAST_RISE) * (strength > 1)
    return Residue(strength > 1, (strength > _SURE_STRENGTH) & (side != 0), side)


def _aligned_spectra(waveform: Array, reference: Array, frames: Array, lag: int) -> tuple[Array, Array]:
    """The complex spectra of both at these frames, after refining the `lag` in samples by cross-correlation."""
    starts = frames * _HOP + (_HOP - len(_WINDOW)) // 2

    def spectra(samples: Array, shift: int) -> Array:
        windows = samples.take(starts[:, None] + (np.arange(len(_WINDOW)) + shift), mode="clip")
        return np.asarray(fft.rfft(windows.astype(np.float32) * _WINDOW))

    ours = spectra(waveform, 0)
    cross = (ours.conj() * spectra(reference, lag)).sum(axis=0)
    errors = np.arange(-_LAG_SAMPLES, _LAG_SAMPLES)
    whitened = fft.irfft(cross / np.sqrt(np.abs(cross) + 1e-30))  # or a bass note would match a period away
    return ours[:, _BINS], spectra(reference, lag + int(errors[np.abs(whitened[errors]).argmax()]))[:, _BINS]


def _matched(ours: Array, theirs: Array) -> tuple[Array, Array]:
    """The bins that both have, with `theirs` brought nearest to `ours` by a fixed filter and a gain for each frame.

    Each cell is weighted by the inverse of the power around it, so that the loudest notes do not decide alone. A
    second pass gives little weight to the cells that the first could not explain, such as those of an added part.
    """
    powers = np.stack([_power(ours), _power(theirs)])
    around = _mean(powers.sum(axis=0), _NOTE) + 1e-4 * powers.mean() + 1e-20

    def filtered(weights: Floats) -> Array:
        response = (weights * ours * theirs.conj()).sum(axis=0) / ((weights * powers[1]).sum(axis=0) + 1e-20)
        return np.asarray(theirs * response)

    weights = 1 / (around + _OUTLIER_WEIGHT * _mean(_power(ours - filtered(1 / around)), _NOTE))
    theirs = filtered(weights)
    gains = (weights * (ours * theirs.conj()).real).sum(axis=1) / ((weights * _power(theirs)).sum(axis=1) + 1e-20)
    means = decibels(powers.mean(axis=1))
    tilt, weaker = means[0] - means[1], means.min(axis=0)
    tilt -= np.median(tilt[weaker >= np.quantile(weaker, 0.75)])
    shared = ~ndimage.maximum_filter(np.abs(tilt) > _MOST_FILTER_DB, _EDGE_BINS)
    shared |= not shared.any()
    return ours[:, shared], theirs[:, shared] * gains[:, None]


def _ridges(ours: Array, theirs: Array, least_limit: float) -> tuple[Array, Array]:
    """For each frame, the strength of the residual's ridges as a multiple of the limit, and the rise in power there.

    The rise is the power of `ours` less that of `theirs`, over the residual's. It is about 1 for a part that only
    `ours` has, and -1 for one that only `theirs` has.
    """
    residual, powers = _power(ours - theirs), (_power(ours), _power(theirs))
    signal = np.minimum(*powers)
    floor = decibels(signal.mean(axis=1, keepdims=True)) + _INAUDIBLE_DB
    smoothed = _mean(residual, _PARTIAL)
    ridges = decibels(smoothed)
    if (ridges < floor + _RIDGE_DB).all():
        return np.zeros(len(ours)), np.zeros(len(ours))
    levels, partials = decibels(residual) + _LOG_BIAS_DB, decibels(_mean(signal, _PARTIAL))
    across, peaks = ndimage.uniform_filter(levels, _ACROSS), ndimage.maximum_filter(partials, _AROUND)
    loud = np.argpartition(peaks, quartile := len(peaks) * 3 // 4, axis=0)[quartile:]
    beside_peaks = np.take_along_axis(ndimage.maximum_filter(ridges, _AROUND) - peaks, loud, axis=0)
    # Coding explains the greatest of these: the residual's level in the neighbouring bins, its level in the
    # neighbouring frames, its usual level beside a partial as loud as the nearest, and an error of gain.
    expected = np.maximum(across, ndimage.uniform_filter(levels, _ALONG))
    expected = np.maximum(expected, peaks + np.median(beside_peaks, axis=0))
    expected = np.maximum(expected, np.maximum(partials + _GAIN_ERROR_DB, floor))
    excess = np.maximum(ridges - expected - _RIDGE_DB, 0)

    noise_ratio = np.median((across - decibels(_mean(signal, _ACROSS)))[::4, ::4])
    limit = max(np.exp(np.interp(noise_ratio, _NOISE_RATIOS_DB, np.log(_LIMITS_DB))), least_limit)
    rises = ((powers[0] - powers[1]) / (smoothed + 1e-20)).clip(-_MOST_RISE, _MOST_RISE)
    totals = excess.sum(axis=1)
    rise = moving_sum((excess * rises).sum(axis=1), _PHRASE_FRAMES) / (moving_sum(totals, _PHRASE_FRAMES) + 1e-6)
    return moving_sum(totals, _WORD_FRAMES) / (_WORD_FRAMES * limit), rise


def _power(spectra: Array) -> Floats:
    return np.asarray(np.square(spectra.real) + np.square(spectra.imag))


def _mean(powers: Floats, size: tuple[int, int]) -> Floats:
    """The moving average. Its running sum may round to just under 0."""
    return np.asarray(np.maximum(ndimage.uniform_filter(powers, size), 0))
