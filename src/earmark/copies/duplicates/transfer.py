"""Predict one version's band levels from another's, by what a transfer does to sound.

The model is a fixed filter, a gain that changes with time, and steady noise on either side. Arrays with a first axis
of 2 are for the recording and for its reference.
"""

from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Flags, Floats
from earmark.copies.duplicates.spectra import BAND_EDGES_HERTZ, Spectra

_LOUD_SHARE = 0.25  # of a band's frames measure its filter
_QUIET_SHARES, _LEAST_QUIET_FRAMES = (0.2, 0.04), 4  # and these its noise: the fewer, if the more hold other sound
_MOST_FILTER_DB = 15.0  # a band that is lower than the rest by this much has been cut off, and predicts nothing
_LEAST_NOISE_SHARE = 0.5  # of the power in a band's quiet frames. Less is the bias of an encoder.
_NOISY_SHARE = 0.2  # of the bands must have noise. An encoder may drop a recording's own hiss from a few.
# The level of steady noise has an interquartile range of 5.9 dB over the root of its degrees of freedom: the band's
# width times the window's effective length. Half as much again is allowed.
_NOISE_RANGE_DB, _WINDOW_SECONDS = 1.5 * 5.9, 0.03
NOISE_MARGIN = 4.0
"""A narrow band of noise often reaches this multiple of its mean power."""
# Coding error spreads from loud sound to the next bands, to the next frames, and faintly to all bands.
_MASK_ACROSS, _MASK_ALONG, _MASK_ALL = 10 ** (-18 / 10), 10 ** (-10 / 10), 10 ** (-48 / 10)


class Transfer(NamedTuple):
    """Powers are on the recording's scale."""

    filter_db: Floats
    floors: Floats
    noise: Floats
    common: Flags
    """The bands that neither has cut off."""
    gain_db: float


class AlignedPair:
    """The bands that both have, with the reference's read at the recording's frames."""

    def __init__(self, sound: Spectra, reference: Spectra, places: Array) -> None:
        self._sound, self._reference, self._places = sound, reference, places
        self.bands = min(len(sound.floors), len(reference.floors))
        self.floors = np.stack([sound.floors[: self.bands], reference.floors[: self.bands]])
        self.passed = BAND_EDGES_HERTZ[1 : self.bands + 1] < [[sound.cutoff_hertz], [reference.cutoff_hertz]]

    def levels(self, frames: Array) -> Floats:
        """Of both, at these frames of the recording, and no lower than silence: (2, frames, bands)."""
        frames = frames.clip(0, len(self._places) - 1)
        before = np.floor(self._places[frames]).astype(np.int64)
        own, earlier, later = (
            at_rows(spectra.levels, rows)[:, : self.bands].astype(np.float32)
            for spectra, rows in ((self._sound, frames), (self._reference, before), (self._reference, before + 1))
        )
        between = earlier + (self._places[frames] - before).astype(np.float32)[:, None] * (later - earlier)
        return np.maximum(np.stack([own, between]), self.floors[:, None])


def fit(pair: AlignedPair, levels: Floats) -> Transfer:
    """From the pair's `levels` at frames that match. The filter and the noise are refined in turn."""
    (count, bands), floors = levels.shape[1:], pair.floors
    loud = np.argsort(levels.sum(axis=0), axis=0)[None, int((1 - _LOUD_SHARE) * count) :]
    loud_levels = np.take_along_axis(levels, loud, 1)
    weaker = loud_levels.mean(axis=1).min(axis=0)
    gain_db = float(np.median((loud_levels[0] - loud_levels[1])[:, weaker >= np.quantile(weaker, 0.75)]))
    filter_db, common = np.full(bands, gain_db, np.float32), np.ones(bands, bool)

    def with_noise() -> Transfer:
        scale = np.stack([0 * filter_db, filter_db])
        noise = _noise(power(levels + scale[:, None]), power(floors + scale), pair.passed)
        return Transfer(filter_db, power(floors + scale), noise, common, gain_db)

    for _ in range(2):
        model = with_noise()
        signals = _powers(loud_levels, model) - model.noise[:, None]
        measured = filter_db + np.median(
            np.subtract(*10 * np.log10(np.maximum(signals, model.floors[:, None]))), axis=0
        )
        is_clear = np.median(signals, axis=1) > NOISE_MARGIN * model.noise.sum(axis=0) + 2 * model.floors
        common = ~is_clear.any(axis=0) | (np.abs(measured - gain_db) <= _MOST_FILTER_DB)
        common |= not common.any()
        if len(known := np.flatnonzero(is_clear.any(axis=0) & common)):  # the other bands say nothing of the filter
            filter_db = np.interp(np.arange(bands), known, measured[known]).astype(np.float32)
    return with_noise()


def _noise(powers: Floats, floors: Floats, passed: Flags) -> Floats:
    """Each side's steady power in the frames where the other is quietest, beyond the other's."""
    count, bands = powers.shape[1:]
    widths = (BAND_EDGES_HERTZ[2 : bands + 2] - BAND_EDGES_HERTZ[:bands]) / 2
    steady_db = 1 + _NOISE_RANGE_DB / np.sqrt(1 + widths * _WINDOW_SECONDS)
    noise = np.zeros((2, bands), np.float32)
    for side in (0, 1):
        order = np.argsort(powers[1 - side], axis=0, kind="stable")
        for share in _QUIET_SHARES:
            quiet = np.take_along_axis(powers, order[None, : max(int(share * count), _LEAST_QUIET_FRAMES)], 1)
            low, middle, high = np.quantile(quiet[side], [0.25, 0.5, 0.75], axis=0)
            extra = middle - np.median(quiet[1 - side], axis=0)
            is_noise = extra > np.maximum(_LEAST_NOISE_SHARE * middle, floors[side])
            is_noise &= passed[1 - side]  # above the other's cut-off, steady sound may well be the recording's own
            # Noise never stops, whereas the sound that a codec has dropped does.
            is_noise &= (high < low * power(steady_db)) & (np.quantile(powers[side], 0.1, axis=0) > extra / 3)
            noise[side] = np.where((noise[side] == 0) & is_noise, extra, noise[side])
        known = np.flatnonzero(noise[side])
        if len(known) < _NOISY_SHARE * bands:
            noise[side] = 0
            continue
        # Under louder sound it cannot be measured, and is taken to be as dense as in the nearest bands.
        density = np.interp(np.arange(bands), known, noise[side, known] / widths[known])
        noise[side] = np.minimum(density * widths, np.median(powers[side], axis=0))
    return noise


def _powers(levels: Floats, model: Transfer) -> Floats:
    return power(levels + np.stack([0 * model.filter_db, model.filter_db])[:, None])


def _gains(powers: Floats, model: Transfer) -> Floats:
    """How much louder the recording is in each frame, in dB: the median over the clearer half of the bands."""
    steady = (NOISE_MARGIN * model.noise + model.floors).sum(axis=0)
    own, theirs = (powers + model.noise[::-1, None] + steady)[:, :, model.common]
    clearness, half = np.maximum(own, theirs) / steady[model.common], own.shape[1] // 2
    clearest = np.argpartition(clearness, half, axis=1)[:, half:]
    return np.asarray(np.median(10 * np.log10(np.take_along_axis(own / theirs, clearest, 1)), axis=1))


def prediction_errors(pair: AlignedPair, frames: Array, model: Transfer) -> tuple[Floats, Floats]:
    """The dB by which each band of these frames is louder than the reference predicts, and each frame's gain."""
    powers, before, after = (_powers(pair.levels(frames + step), model) for step in (0, -1, 1))
    gains = _gains(powers, model)
    scale = np.stack([np.ones_like(gains), power(gains)])[:, :, None]
    powers *= scale
    both = powers.min(axis=0)
    mask = _MASK_ALONG * (np.maximum(before, after) * scale).min(axis=0) + _MASK_ALL * both.sum(axis=1, keepdims=True)
    mask[:, 1:] += _MASK_ACROSS * both[:, :-1]
    mask[:, :-1] += _MASK_ACROSS * both[:, 1:]
    mask += (NOISE_MARGIN * model.noise + model.floors).sum(axis=0)
    # Noise is not known exactly in every band, so any part of it may be what one has beyond the other.
    over, under = np.maximum(10 * np.log10((powers + mask) / (powers[::-1] + model.noise[:, None] + mask)), 0)
    return (over - under) * model.common, gains


def at_rows(values: Array, rows: Array) -> Array:
    """The tables may have a frame more than the file gave."""
    return np.asarray(values.take(rows, axis=0, mode="clip"))


def power(levels: Array | float) -> Floats:
    """From dB."""
    return np.asarray(np.exp(np.float32(np.log(10) / 10) * levels), np.float32)
