"""What a copy lacks: sound of the recording that would have been audible in the clip, and is not there.

Peaks that match show that two sounds have something in common, which may be only the music under an advert. A stored
peak that does not match is either *masked* by added sound or *missing*, and the spectral envelopes tell which. Added
sound can only raise the clip's level. So where the clip is clearly quieter than the recording, after the gain of the
channel is allowed for, the recording's sound is missing. That gain is measured at the peaks that do match.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.arrays import Array, Arrays, Flags, Floats, Integers
from earmark.compiled import kernel
from earmark.copies.envelopes import BAND_CENTRES, NO_ENVELOPES, band_powers, stored_envelopes
from earmark.copies.peaks import HERTZ, SECONDS, Peaks
from earmark.features.blocks import HOP_SECONDS

# A stored peak matches a peak of the clip within two error scales of a damaged copy. About 2% do so by chance.
_MATCH_SECONDS, _MATCH_HERTZ = 0.028, 3.4
# Only the telephone band is judged. Every channel passes it, so what is absent there was not filtered out.
_LOWEST_HERTZ, _HIGHEST_HERTZ = 300, 3400
_MISSING_DB = 6.0  # empirical: compression, reverberation and coding seldom take an envelope further under its gain
# The gain is a quantile of the level differences at matched peaks. It is under the median, since added sound raises
# some of them. It is corrected for each octave (equalisation) and then each second (ducking and fades), by as much of
# the local quantile as the matches there support: this many get half of it.
_GAIN_QUANTILE, _HALF_TRUST_MATCHES = 0.4, 8
_SMOOTHING = np.array([1, 2, 3, 2, 1]) / 9  # over frames: about the 128 ms window in which peaks are found
_BAND_EDGES = (BAND_CENTRES[1:] + BAND_CENTRES[:-1]) / 2


@dataclass(frozen=True)
class Hearing:
    """How the stored peaks of a stretch of a recording fare in a clip, as counts."""

    matched: int = 0
    missing: int = 0
    masked: int = 0
    """Neither matched nor missing."""
    worst_run: int = 0
    """The most by which missing peaks outnumber matched ones in any run, as in a dropout or a changed sentence."""

    def __add__(self, other: Self) -> Self:
        sums = self.matched + other.matched, self.missing + other.missing, self.masked + other.masked
        return type(self)(*sums, max(self.worst_run, other.worst_run))

    @property
    def peaks(self) -> int:
        return self.matched + self.missing + self.masked

    @property
    def missing_share(self) -> float:
        """Of the peaks that were not masked."""
        return self.missing / max(self.matched + self.missing, 1)


class ClipHistory:
    """The peaks and envelopes of the latest part of a clip."""

    def __init__(self) -> None:
        self.peaks: Peaks = np.empty((0, 3))
        self._envelopes, self._first_frame = NO_ENVELOPES, 0

    def add(self, tables: Arrays) -> None:
        """Append the clip's next rows. If they have no envelopes, nothing counts as missing."""
        self.peaks = np.concatenate([self.peaks, tables["clip_peaks"]])
        self._envelopes = np.concatenate([self._envelopes, tables.get("clip_envelopes", NO_ENVELOPES)])

    def forget(self, before_seconds: float) -> None:
        self.peaks = self.peaks[self._place(before_seconds) :]
        frames = min(max(int(before_seconds / HOP_SECONDS) - self._first_frame, 0), len(self._envelopes))
        self._envelopes, self._first_frame = self._envelopes[frames:], self._first_frame + frames

    def between(self, start: float, end: float) -> Peaks:
        return self.peaks[self._place(start) : self._place(end)]

    def envelopes_between(self, start: float, end: float) -> Floats:
        first, last = (max(round(seconds / HOP_SECONDS) - self._first_frame, 0) for seconds in (start, end))
        return self._envelopes[first:last]

    def _place(self, seconds: float) -> int:
        return bisect_left(self.peaks[:, SECONDS], seconds)

    def hear(self, stored: Peaks, seconds: Array, hertz: Array, frames: Array) -> Hearing:
        """Judge stored peaks that belong at these `seconds` and `hertz` of the clip. `frames` is their recording's."""
        matched = np.zeros(len(stored), bool)
        if len(stored):
            _match(self.between(seconds[0] - _MATCH_SECONDS, seconds[-1] + _MATCH_SECONDS), seconds, hertz, matched)
        missing = np.zeros_like(matched)
        theirs = stored[:, HERTZ]
        covered = (np.minimum(hertz, theirs) > BAND_CENTRES[0]) & (np.maximum(hertz, theirs) < BAND_CENTRES[-1])
        if (agreeing := matched[covered]).any() and len(frames) and len(self._envelopes):
            seconds, hertz = seconds[covered], hertz[covered]
            rows, middles = _around(stored[:, SECONDS][covered], len(frames))
            their_powers = _powers(stored_envelopes(frames[rows]), middles, theirs[covered])
            rows, middles = _around(seconds - self._first_frame * HOP_SECONDS, len(self._envelopes))
            excess = 10 * np.log10(_powers(self._envelopes[rows], middles, hertz) / their_powers)
            _take_off_gain(excess, agreeing, seconds, hertz)
            missing[covered] = ~agreeing & (hertz > _LOWEST_HERTZ) & (hertz < _HIGHEST_HERTZ) & (excess < -_MISSING_DB)
        balance = (missing.astype(int) - matched).cumsum()
        worst_run = int((balance - np.minimum.accumulate(np.minimum(balance, 0))).max(initial=0))
        counts = int(np.count_nonzero(matched)), int(np.count_nonzero(missing))
        return Hearing(*counts, len(stored) - sum(counts), worst_run)


def _around(seconds: Array, frames: int) -> tuple[slice, Integers]:
    """The frames that `_SMOOTHING` covers at these times, and the one among them at each time."""
    middles, reach = (seconds / HOP_SECONDS).astype(np.int64), len(_SMOOTHING) // 2
    first = min(max(int(middles.min()) - reach, 0), frames - 1)
    return slice(first, max(int(middles.max()) + reach, first) + 1), middles - first


def _powers(envelopes: Floats, middles: Integers, hertz: Array) -> Array:
    """The smoothed power of the envelopes around each of these frames, at its frequency."""
    powers = np.zeros(len(hertz))
    _smooth(band_powers(envelopes), middles, _BAND_EDGES.searchsorted(hertz), powers)
    return powers


def _take_off_gain(differences: Array, matched: Flags, seconds: Array, hertz: Array) -> None:
    """Subtract from level differences in dB the channel's gain at each one's time and frequency."""
    differences -= np.sort(differences[matched])[int(_GAIN_QUANTILE * np.count_nonzero(matched))]
    for groups in (np.log2(hertz / _LOWEST_HERTZ) + 8, seconds - seconds.min()):
        groups = groups.astype(np.int64)
        counts = np.bincount(groups[matched], minlength=groups.max() + 1)
        _subtract_quantiles(differences, differences.argsort(), matched, groups, counts, np.zeros((2, len(counts))))


@kernel
def _smooth(bands: Floats, middles: Integers, chosen: Integers, powers: Array) -> None:
    for place in range(len(powers)):
        for step in range(len(_SMOOTHING)):
            frame = min(max(middles[place] + step - len(_SMOOTHING) // 2, 0), len(bands) - 1)
            powers[place] += _SMOOTHING[step] * bands[frame, chosen[place]]


@kernel
def _subtract_quantiles(
    values: Array, order: Integers, matched: Flags, groups: Integers, counts: Integers, scratch: Array
) -> None:
    """Subtract the trusted share of each group's quantile of matched values, of which it has `counts`."""
    passed, quantiles = scratch[0], scratch[1]
    for place in order:
        group = groups[place]
        if matched[place]:
            if passed[group] == int(_GAIN_QUANTILE * counts[group]):
                quantiles[group] = values[place] * counts[group] / (counts[group] + _HALF_TRUST_MATCHES)
            passed[group] += 1
    for place in range(len(values)):
        values[place] -= quantiles[groups[place]]


@kernel
def _match(peaks: Peaks, seconds: Array, hertz: Array, matched: Flags) -> None:
    """Flag each place, in order of time, that has one of `peaks` within an ellipse of the matching errors."""
    first = 0
    for place in range(len(seconds)):
        while first < len(peaks) and peaks[first, SECONDS] < seconds[place] - _MATCH_SECONDS:
            first += 1
        for peak in range(first, len(peaks)):
            late = (peaks[peak, SECONDS] - seconds[place]) / _MATCH_SECONDS
            if late > 1:
                break
            high = (peaks[peak, HERTZ] - hertz[place]) / _MATCH_HERTZ
            matched[place] |= late * late + high * high < 1
