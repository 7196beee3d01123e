"""Verify a candidate pair of duplicates frame by frame, from their stored peaks and MFCC.

People delete what is called a copy, so the test is stricter than a search's: both the peaks and the MFCC must match in
every audible half second.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from earmark.arrays import Array, Flags
from earmark.copies import stored
from earmark.copies.duplicates.triples import Aligner
from earmark.copies.peaks import HERTZ, SECONDS, Peaks
from earmark.features.blocks import HOP_SECONDS
from earmark.features.stored import decoded

_QUIET_DB = 40  # frames this far under the loudest count as silence, so trimming or padding them leaves a whole copy
# A whole copy may lack the lesser of these seconds and this share. That allows for an encoder's padding and a blurred
# edge, but not for a missing word, or for much of a short sound.
_SLACK_SECONDS, _SLACK_SHARE = 0.3, 0.15
_LEAST_RANGE_SECONDS = 1.0  # or half of the shorter recording. Less may be one sample that two pieces share.
_LEAST_OVERLAP_SHARE = 0.1  # of the shorter one: two episodes with one signature tune are not duplicates

# The test of peaks.
_NEAR_HERTZ, _NEAR_SECONDS = 3.0, 0.015  # re-encoding seldom moves a peak further
_LEAST_MATCHES = 4  # a triple that matched by chance already gives three
_LEAST_PEAK_SHARE = 0.3  # of a range's peaks must match: half of what a search expects of a re-encoded copy
# Within any 1.5 s, half of that share must match. Ten peaks are exempt, so that sparse sound cannot fail by bad luck.
_PEAKS_FRAMES, _EXEMPT_PEAKS = 75, 10

# The test of MFCC, by their root mean square difference. A copy's error is steady: 0 for the same samples, and up to
# 0.8 at a low bit rate with the frames out of step. The limits are empirical.
_CEPSTRA_FRAMES = 25  # the error is averaged over half a second, about a word
_LEAST_AUDIBLE_FRAMES = 8  # the least divisor of that average, so that a few frames amid silence cannot fail alone
_OUTLIER_ERROR = 0.45  # this much above the pair's median error, other sound has replaced the copy or lies over it
_MOST_ERROR = 1.2  # half as much again as the worst copy
# Another strike of the same drum or bell shares its few dozen partials. So the fewer distinct frequencies match, the
# closer the MFCC must be. With `_MANY_PARTIALS` in bands of `_PARTIAL_HERTZ`, the limit is `_MOST_ERROR`.
_MANY_PARTIALS, _PARTIAL_HERTZ = 60, 10
_SOME_PEAKS, _ERROR_PER_SHARE = 20, 0.75  # with this many matches, the limit is in proportion to the share that match
# With fewer, the error must be well under the sound's own frame-to-frame change, which only the same recording is.
_CHANGE_DIVISOR, _SHORT_ERROR = 3, 0.3


class StoredSound:
    """A recording's rows of `frames` and `peaks`, and which of its frames are audible."""

    def __init__(self, frames: Array, peaks: Array) -> None:
        self.frames, self.peaks = frames, peaks
        energy = decoded(frames, "energy")[:, 0]
        self.audible: Flags = energy > energy.max() - _QUIET_DB
        self.audible_seconds = np.count_nonzero(self.audible) * HOP_SECONDS
        self.begins = int(self.audible.argmax()) * HOP_SECONDS

    def lies_in(self, frames: Flags) -> bool:
        """Whether the flagged frames include all of its audible ones, but for the slack."""
        missing = np.count_nonzero(self.audible & ~frames) * HOP_SECONDS
        return bool(missing <= min(_SLACK_SECONDS, _SLACK_SHARE * self.audible_seconds + HOP_SECONDS))


class Range(NamedTuple):
    """Seconds of the shorter recording, and how much later they lie in the longer."""

    start: float
    end: float
    offset: float


@dataclass(frozen=True)
class Overlap:
    """What a recording has in common with one that is no shorter."""

    relation: Literal["copy", "contained", "overlaps"]
    ranges: list[Range]


class OverlapFinder:
    """One recording, prepared for comparison with any number of recordings that are no longer than it."""

    def __init__(self, sound: StoredSound) -> None:
        self._sound, self._aligner = sound, Aligner(sound.peaks)
        peaks = stored.decoded(sound.peaks)
        self._sort_keys = np.sort(_sort_keys(peaks[:, HERTZ], peaks[:, SECONDS]))

    def overlap(self, shorter: StoredSound) -> Overlap | None:
        """What `shorter` shares with this recording. None if that is too little to call them duplicates."""
        peaks, found = stored.decoded(shorter.peaks), []
        for offset in self._aligner.offsets(shorter.peaks, self._sound.begins - shorter.begins):
            agreeing = self._agreeing(shorter, peaks, offset)
            found.append((np.count_nonzero(agreeing & shorter.audible), offset, agreeing))
            if shorter.lies_in(agreeing):
                break
        # Each frame of the shorter one goes to the offset that matches most, among those that match it.
        covered, explained, ranges = np.zeros_like(self._sound.audible), np.zeros_like(shorter.audible), []
        for _, offset, agreeing in sorted(found, key=lambda one: -one[0]):
            shift = round(offset / HOP_SECONDS)
            for first, last in _runs(agreeing & ~explained, shorter):
                explained[first:last] = covered[first + shift : last + shift] = True
                ranges.append(Range(first * HOP_SECONDS, last * HOP_SECONDS, offset))
        if ranges and shorter.lies_in(explained):
            in_step = np.ptp([one.offset for one in ranges]) < _SLACK_SECONDS
            return Overlap("copy" if in_step and self._sound.lies_in(covered) else "contained", sorted(ranges))
        share = np.count_nonzero(explained & shorter.audible) / np.count_nonzero(shorter.audible)
        return Overlap("overlaps", sorted(ranges)) if share >= _LEAST_OVERLAP_SHARE else None

    def _agreeing(self, shorter: StoredSound, peaks: Peaks, offset: float) -> Flags:
        """Flag the frames of `shorter` that pass the tests of peaks and of MFCC at this offset."""
        shift, agreeing = round(offset / HOP_SECONDS), np.zeros_like(shorter.audible)
        first, last = max(-shift, 0), min(len(shorter.frames), len(self._sound.frames) - shift)
        frames = (peaks[:, SECONDS] / HOP_SECONDS).astype(np.int64)
        inside = (frames >= first) & (frames < last)
        audible = shorter.audible.copy()
        audible[first:last] |= self._sound.audible[first + shift : last + shift]
        frames, found = frames[inside], self._matched(peaks[inside], offset)
        found_hertz = peaks[inside, HERTZ][found & audible[frames]]
        matched_frames = frames[found & audible[frames]]
        if len(matched_frames) < _LEAST_MATCHES:
            return agreeing
        tried, hits = np.bincount(frames, minlength=len(audible)), np.bincount(frames[found], minlength=len(audible))
        errors, span = np.zeros(len(audible)), slice(first, last)
        errors[span] = self._errors(shorter, first, last, offset) * audible[span]
        error = _moving_sum(errors[span], _CEPSTRA_FRAMES) / np.maximum(
            _moving_sum(audible[span], _CEPSTRA_FRAMES), _LEAST_AUDIBLE_FRAMES
        )
        limit = min(np.median(error[matched_frames - first]) + _OUTLIER_ERROR, _MOST_ERROR)
        # Averaging blurs the edge of a range, so next to one each frame is judged by its own error.
        beside = _moving_sum(error < limit, _CEPSTRA_FRAMES) > 0
        agreeing[span] = (error < limit) | (beside & (errors[span] < limit))
        needed = (_moving_sum(tried, _PEAKS_FRAMES) - _EXEMPT_PEAKS) * _LEAST_PEAK_SHARE / 2
        agreeing &= _moving_sum(hits, _PEAKS_FRAMES) >= needed
        runs, agreeing = _runs(agreeing, shorter), np.zeros_like(agreeing)
        for low, high in runs:
            count, mean_error = hits[low:high].sum(), errors[low:high].sum() / audible[low:high].sum()
            share = count / max(tried[low:high].sum(), 1)
            partials = len(np.unique(found_hertz[slice(*matched_frames.searchsorted([low, high]))] // _PARTIAL_HERTZ))
            if partials >= _MANY_PARTIALS:
                most = _MOST_ERROR
            elif count >= _SOME_PEAKS:
                most = _ERROR_PER_SHARE * share
            else:
                most = min(_frame_change(shorter, low, high) / _CHANGE_DIVISOR, _SHORT_ERROR)
            agreeing[low:high] = share >= _LEAST_PEAK_SHARE and mean_error <= most
        return agreeing

    def _matched(self, peaks: Peaks, offset: float) -> Flags:
        """Which of `peaks` have a peak of this recording near them, at this offset."""
        found = np.zeros(len(peaks), bool)
        for side in (-_NEAR_HERTZ / 2, _NEAR_HERTZ / 2):
            keys = _sort_keys(peaks[:, HERTZ] + side, peaks[:, SECONDS] + offset)
            found |= self._sort_keys.searchsorted(keys + _NEAR_SECONDS) > self._sort_keys.searchsorted(
                keys - _NEAR_SECONDS
            )
        return found

    def _errors(self, shorter: StoredSound, first: int, last: int, offset: float) -> Array:
        """The RMS error of each frame's MFCC, against this recording's interpolated at the same moment."""
        whole, fraction = divmod(offset / HOP_SECONDS, 1)
        rows = np.arange(first + int(whole), last + int(whole) + 1)
        around = decoded(self._sound.frames.take(rows, axis=0, mode="clip"), "mfcc")
        between = around[:-1] + np.float32(fraction) * (around[1:] - around[:-1])
        return _rms(between - decoded(shorter.frames[first:last], "mfcc"))


def _rms(differences: Array) -> Array:
    """The root mean square of each row."""
    return np.asarray(np.sqrt(np.square(differences).mean(axis=1)))


def _frame_change(sound: StoredSound, first: int, last: int) -> float:
    """The median RMS change of the MFCC from one audible frame to the next."""
    changes = np.diff(decoded(sound.frames[first:last][sound.audible[first:last]], "mfcc"), axis=0)
    return float(np.median(_rms(changes))) if len(changes) else 0.0


def _sort_keys(hertz: Array, seconds: Array) -> Array:
    """One number for each peak, which sorts by frequency band and then by time. No recording lasts 1e7 seconds."""
    return np.floor(hertz / _NEAR_HERTZ) * 1e7 + seconds


def _moving_sum(values: Array, frames: int) -> Array:
    """The sum over a centred window of an odd number of frames."""
    return np.convolve(values, np.ones(frames))[frames // 2 : -(frames // 2)]


def _runs(frames: Flags, sound: StoredSound) -> list[list[int]]:
    """The start and stop of each run of flagged frames that has enough audible ones to count as a range."""
    least = min(_LEAST_RANGE_SECONDS, sound.audible_seconds / 2) / HOP_SECONDS
    runs = np.flatnonzero(np.diff(frames, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [run for run in runs if np.count_nonzero(sound.audible[run[0] : run[1]]) >= least]
