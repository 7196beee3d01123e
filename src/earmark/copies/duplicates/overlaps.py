"""How much of two recordings is the same recorded sound, frame by frame, from what the library holds of them.

People delete what is called a copy, so this asks more than a search does: peaks and cepstra must both agree, in every
half second that can be heard.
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

_QUIET_DB = 40  # under the loudest frame: trimming this off, or padding with it, leaves a whole copy
_SLACK_SECONDS, _SLACK_SHARE = 0.3, 0.15  # what a whole copy may lack: the lesser of the two
_LEAST_RANGE_SECONDS = 1.0  # or half of the shorter recording
_LEAST_OVERLAP_SHARE = 0.1  # of the shorter one: two episodes with one signature tune are not duplicates
_NEAR_HERTZ, _NEAR_SECONDS = 3.0, 0.015
_LEAST_PEAK_SHARE = 0.3
# Root mean square differences of MFCC. A copy's is steady: nothing for the same samples, and up to 0.8 at a low bit
# rate with the frames out of step. Other sound in place of it, or over it, stands out from that.
_SAME_FLICKER, _STANDS_OUT, _UNLIKE = 0.3, 0.45, 1.2
_CEPSTRA_FRAMES, _PEAKS_FRAMES = 25, 75  # that each witness is heard over
_SOME_PEAKS, _MANY_PARTIALS, _PARTIAL_HERTZ = 20, 60, 10


class StoredSound:
    """A recording's rows of `frames` and `peaks`."""

    def __init__(self, frames: Array, peaks: Array) -> None:
        self.frames, self.peaks = frames, peaks
        energy = decoded(frames, "energy")[:, 0]
        self.heard: Flags = energy > energy.max() - _QUIET_DB
        self.heard_seconds = np.count_nonzero(self.heard) * HOP_SECONDS
        self.begins = int(self.heard.argmax()) * HOP_SECONDS

    def lies_in(self, frames: Flags) -> bool:
        """Whether these frames hold all that can be heard of it."""
        missing = np.count_nonzero(self.heard & ~frames) * HOP_SECONDS
        return bool(missing <= min(_SLACK_SECONDS, _SLACK_SHARE * self.heard_seconds + HOP_SECONDS))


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


class Longer:
    """A recording, ready to be compared with shorter ones."""

    def __init__(self, sound: StoredSound) -> None:
        self._sound, self._aligner = sound, Aligner(sound.peaks)
        peaks = stored.decoded(sound.peaks)
        self._places = np.sort(_places(peaks[:, HERTZ], peaks[:, SECONDS]))

    def overlap(self, shorter: StoredSound) -> Overlap | None:
        """None if the two share too little to be called duplicates."""
        peaks, found = stored.decoded(shorter.peaks), []
        for offset in self._aligner.offsets(shorter.peaks, self._sound.begins - shorter.begins):
            agreeing = self._agreeing(shorter, peaks, offset)
            found.append((np.count_nonzero(agreeing & shorter.heard), offset, agreeing))
            if shorter.lies_in(agreeing):
                break
        covered, explained, ranges = np.zeros_like(self._sound.heard), np.zeros_like(shorter.heard), []
        for _, offset, agreeing in sorted(found, key=lambda one: -one[0]):
            shift = round(offset / HOP_SECONDS)
            for first, last in _runs(agreeing & ~explained, shorter):
                explained[first:last] = covered[first + shift : last + shift] = True
                ranges.append(Range(first * HOP_SECONDS, last * HOP_SECONDS, offset))
        if ranges and shorter.lies_in(explained):
            in_step = np.ptp([one.offset for one in ranges]) < _SLACK_SECONDS
            return Overlap("copy" if in_step and self._sound.lies_in(covered) else "contained", sorted(ranges))
        share = np.count_nonzero(explained & shorter.heard) / np.count_nonzero(shorter.heard)
        return Overlap("overlaps", sorted(ranges)) if share >= _LEAST_OVERLAP_SHARE else None

    def _agreeing(self, shorter: StoredSound, peaks: Peaks, offset: float) -> Flags:
        """The frames of the shorter one that are the same sound at this offset."""
        shift, agreeing = round(offset / HOP_SECONDS), np.zeros_like(shorter.heard)
        first, last = max(-shift, 0), min(len(shorter.frames), len(self._sound.frames) - shift)
        frames = (peaks[:, SECONDS] / HOP_SECONDS).astype(np.int64)
        inside = (frames >= first) & (frames < last)
        heard = shorter.heard.copy()
        heard[first:last] |= self._sound.heard[first + shift : last + shift]
        frames, found = frames[inside], self._has(peaks[inside], offset)
        found_hertz = peaks[inside, HERTZ][found & heard[frames]]
        sure = frames[found & heard[frames]]
        if len(sure) < 4:
            return agreeing
        tried, hits = np.bincount(frames, minlength=len(heard)), np.bincount(frames[found], minlength=len(heard))
        errors, span = np.zeros(len(heard)), slice(first, last)
        errors[span] = self._errors(shorter, first, last, offset) * heard[span]
        error = _around(errors[span], _CEPSTRA_FRAMES) / np.maximum(_around(heard[span], _CEPSTRA_FRAMES), 8)
        limit = min(np.median(error[sure - first]) + _STANDS_OUT, _UNLIKE)
        beside = _around(error < limit, _CEPSTRA_FRAMES) > 0  # averaging blurs an edge, so single frames set it
        agreeing[span] = (error < limit) | (beside & (errors[span] < limit))
        agreeing &= _around(hits, _PEAKS_FRAMES) >= (_around(tried, _PEAKS_FRAMES) - 10) * _LEAST_PEAK_SHARE / 2
        runs, agreeing = _runs(agreeing, shorter), np.zeros_like(agreeing)
        for low, high in runs:
            count, mean_error = hits[low:high].sum(), errors[low:high].sum() / heard[low:high].sum()
            share = count / max(tried[low:high].sum(), 1)
            # Another strike of the same drum or bell shares its few dozen partials, but its cepstra are further off.
            partials = len(np.unique(found_hertz[slice(*sure.searchsorted([low, high]))] // _PARTIAL_HERTZ))
            if partials >= _MANY_PARTIALS:
                most = _UNLIKE
            elif count >= _SOME_PEAKS:
                most = 0.75 * share
            else:
                most = min(_flicker(shorter, low, high) / 3, _SAME_FLICKER)
            agreeing[low:high] = share >= _LEAST_PEAK_SHARE and mean_error <= most
        return agreeing

    def _has(self, peaks: Peaks, offset: float) -> Flags:
        found = np.zeros(len(peaks), bool)
        for side in (-_NEAR_HERTZ / 2, _NEAR_HERTZ / 2):
            places = _places(peaks[:, HERTZ] + side, peaks[:, SECONDS] + offset)
            found |= self._places.searchsorted(places + _NEAR_SECONDS) > self._places.searchsorted(
                places - _NEAR_SECONDS
            )
        return found

    def _errors(self, shorter: StoredSound, first: int, last: int, offset: float) -> Array:
        """How far each frame's MFCC are from those between the two nearest frames of this recording."""
        whole, fraction = divmod(offset / HOP_SECONDS, 1)
        rows = np.arange(first + int(whole), last + int(whole) + 1)
        around = decoded(self._sound.frames.take(rows, axis=0, mode="clip"), "mfcc")
        between = around[:-1] + np.float32(fraction) * (around[1:] - around[:-1])
        return _sizes(between - decoded(shorter.frames[first:last], "mfcc"))


def _sizes(differences: Array) -> Array:
    """The root mean square of each row."""
    return np.asarray(np.sqrt(np.square(differences).mean(axis=1)))


def _flicker(sound: StoredSound, first: int, last: int) -> float:
    """How much the MFCC of heard frames usually change from one to the next."""
    changes = np.diff(decoded(sound.frames[first:last][sound.heard[first:last]], "mfcc"), axis=0)
    return float(np.median(_sizes(changes))) if len(changes) else 0.0


def _places(hertz: Array, seconds: Array) -> Array:
    """One number for a peak, in order of its band and then of its time."""
    return np.floor(hertz / _NEAR_HERTZ) * 1e7 + seconds


def _around(values: Array, frames: int) -> Array:
    """The sum over this many frames, an odd number, around each."""
    return np.convolve(values, np.ones(frames))[frames // 2 : -(frames // 2)]


def _runs(frames: Flags, sound: StoredSound) -> list[list[int]]:
    """The start and stop of each run of chosen frames that holds enough of the sound to matter."""
    least = min(_LEAST_RANGE_SECONDS, sound.heard_seconds / 2) / HOP_SECONDS
    runs = np.flatnonzero(np.diff(frames, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [run for run in runs if np.count_nonzero(sound.heard[run[0] : run[1]]) >= least]
