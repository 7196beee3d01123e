"""Line one recording up with another, frame by frame, from their stored peaks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Flags, Integers, ranges
from earmark.audio import LONGEST_SECONDS
from earmark.copies.duplicates.tracking import follow
from earmark.copies.duplicates.triples import MOST_CHANGE, triples
from earmark.copies.stored import FREQUENCY_STEP_HERTZ, TIME_STEP_SECONDS
from earmark.cores import cached_property
from earmark.features.blocks import HOP_SECONDS

LEAST_SHARE = 0.1
"""Of the shorter recording must be shared: two episodes with one signature tune are not duplicates."""

_PEAKS_PER_ANCHOR, _EXTRA_ANCHORS = 6, 100  # denser than in the library's self-join, to find each piece of an edit
_MOST_REPEATS = 32  # the occurrences of one key that vote, which keeps a loop from costing quadratic time
_VOTE_SECONDS = 0.2  # the width of an offset's bin
_NEAR_SECONDS = 0.06  # a hit this close to a track is on it
_EXPECTED_BONUS = 8  # in looped music many offsets have about as many votes, and the expected one must be tried first
_MOST_TRIES = 48  # an edit that is cut into more pieces is matched only in part
_DROP = 60.0  # a track survives 400 misses in a row: 11 s of other sound
_LEAST_SCORE, _LEAST_FURTHER_SCORE = 2.5, 15.0  # of the first track, and of further ones, which last a second or more
_SMOOTHED_MATCHES = 201  # a track's offset is the mean of these: about 10 s, which follows drift and not jitter
_SAME_SPEED = 0.0002  # a smaller change is an error of the fit
_SHORT_SPAN_SECONDS, _SHORT_SAME_SPEED = 5.0, 0.003  # a shorter track cannot be fitted, and takes the pitch for tempo
# Within any 1.5 s, a tenth of the peaks must match, which is twice what chance gives in music. Ten peaks are exempt, so
# that sparse sound cannot fail by bad luck.
_WINDOW_FRAMES, _EXEMPT_PEAKS, _LEAST_PEAK_SHARE = 75, 10, 0.1
# Two performances of one score share fewer of their peaks than this, and a copy at 32 kbit/s or in noise shares more.
_LEAST_TRACK_SHARE = 0.2
# Another strike of the same drum or bell shares its few dozen partials. A match is beyond that doubt when it has this
# many distinct frequencies, in bands of 10 Hz, and this many peaks.
_MANY_PARTIALS, _PARTIAL_HERTZ, _MANY_PEAKS = 60, 10, 150
_CONVINCING_SHARE = 0.8  # with fewer, this share of the peaks must match, which another strike seldom gives


class StoredSound:
    """A recording's rows of `peaks`, and its number of frames: by default, up to its last peak."""

    def __init__(self, peaks: Array, frames: int | None = None) -> None:
        self.peaks = peaks
        self.seconds: Array = peaks["time"] * TIME_STEP_SECONDS
        self.frames = frames or int(min(self.seconds.max(initial=0), LONGEST_SECONDS) / HOP_SECONDS) + 1
        self.peak_frames: Integers = np.minimum(self.seconds / HOP_SECONDS, self.frames - 1).astype(np.int64)

    @cached_property
    def triples(self) -> Array:
        """In order of their keys."""
        found = triples(self.peaks, len(self.peaks) // _PEAKS_PER_ANCHOR + _EXTRA_ANCHORS)
        return found[np.argsort(found["key"], kind="stable")]


@dataclass(frozen=True)
class Alignment:
    """Where each frame of a recording lies in a reference."""

    places: Array
    """In frames of the reference, with fractions. Frames that match nothing go on in step with the nearest that do."""
    matched: Flags
    """The frames around which the peaks of the two agree, or are too few to tell."""
    tempo: float
    """Seconds of the reference for each second of the recording."""
    pitch: float
    """The recording's frequencies over the reference's."""
    peak_share: float
    """Of the peaks in the matched frames, the share that match."""
    is_beyond_doubt: bool
    """False if so few partials match that the two could be strikes of one drum."""

    @property
    def matched_frames(self) -> int:
        return int(np.count_nonzero(self.matched))

    @property
    def is_convincing(self) -> bool:
        """Whether the peaks alone show that the two hold the same recorded sound."""
        return self.is_beyond_doubt or self.peak_share >= _CONVINCING_SHARE


class _Track(NamedTuple):
    """The matched rows of the recording, their rows in the reference, and the smoothed offset in seconds at each."""

    rows: Integers
    others: Integers
    seconds: Array
    offsets: Array
    tempo: float
    pitch: float

    def at(self, seconds: Array) -> Array:
        beyond = seconds - np.clip(seconds, self.seconds[0], self.seconds[-1])
        return np.asarray(seconds + np.interp(seconds, self.seconds, self.offsets) + (self.tempo - 1) * beyond)


def align(sound: StoredSound, reference: StoredSound) -> Alignment | None:
    """None if the two share too little to be called duplicates."""
    tracks = sorted(_tracks(sound, reference), key=lambda track: -len(track.rows))
    if not tracks:
        return None
    count, room = sound.frames, reference.frames
    centres, owners, places = (np.arange(count) + 0.5) * HOP_SECONDS, np.full(count, -1), np.zeros(count)
    tried, matched = np.bincount(sound.peak_frames, minlength=count), np.zeros(count, bool)
    offered, hits = np.bincount(reference.peak_frames, minlength=room), np.zeros(count, np.int64)

    def agreeing(places: Array, hits: Integers) -> tuple[Flags, Integers]:
        theirs = offered.take(np.rint(places).astype(np.int64), mode="clip")
        fewer = np.minimum(moving_sum(tried, _WINDOW_FRAMES), moving_sum(theirs, _WINDOW_FRAMES))
        enough = moving_sum(hits, _WINDOW_FRAMES) >= (fewer - _EXEMPT_PEAKS) * _LEAST_PEAK_SHARE
        return enough & (places > -1) & (places < room), theirs

    for number, track in enumerate(tracks):  # each frame goes to the best track that matches it
        frames = sound.peak_frames[track.rows]
        own = np.bincount(frames, minlength=count)
        taken = agreeing(track.at(centres) / HOP_SECONDS - 0.5, own)[0] & (owners < 0)
        taken[: frames.min()] = taken[frames.max() + 1 :] = False
        if not number or own[taken].sum() >= _LEAST_FURTHER_SCORE:
            owners[taken], hits[taken] = number, own[taken]
    if not len(owned := np.flatnonzero(owners >= 0)):
        return None
    nearest = owners[owned[np.searchsorted((owned[1:] + owned[:-1]) / 2, np.arange(count))]]
    for number in np.unique(nearest).tolist():
        places[nearest == number] = tracks[number].at(centres[nearest == number]) / HOP_SECONDS - 0.5
    matched, theirs = agreeing(places, hits)
    share = float(hits[matched].sum() / max(min(tried[matched].sum(), theirs[matched].sum()), 1))
    best = tracks[0]
    partials = len(np.unique(sound.peaks["frequency"][best.rows] // round(_PARTIAL_HERTZ / FREQUENCY_STEP_HERTZ)))
    sure = partials >= _MANY_PARTIALS or hits.sum() >= _MANY_PEAKS
    if np.count_nonzero(matched) < LEAST_SHARE * min(count, room) or (sure and share < _LEAST_TRACK_SHARE):
        return None
    return Alignment(places, matched, best.tempo, best.pitch, share, bool(sure))


def _tracks(sound: StoredSound, reference: StoredSound) -> list[_Track]:
    """Extend the hits at the offsets that have most, until the recording is explained or none are left."""
    ours, theirs = sound.triples, reference.triples
    starts, stops = (theirs["key"].searchsorted(ours["key"], side) for side in ("left", "right"))
    stops = np.minimum(stops, starts + _MOST_REPEATS)
    ours, theirs = np.repeat(ours, stops - starts), theirs[ranges(starts, stops)[0]]
    pitches = (theirs["frequency"] + 1.0) / (ours["frequency"] + 1.0)
    alive = np.abs(np.log(pitches)) <= MOST_CHANGE
    if not alive.any():
        return []
    here, there = ours["time"] * TIME_STEP_SECONDS, theirs["time"] * TIME_STEP_SECONDS
    offsets = there - here / np.median(pitches[alive])  # as if the change were one of speed
    _, bins = np.unique(np.rint(offsets / _VOTE_SECONDS), return_inverse=True)
    expected = np.abs(offsets - (reference.seconds[0] - sound.seconds[0])) < 2 * _VOTE_SECONDS
    weights, tracks = np.where(expected, _EXPECTED_BONUS, 1), list[_Track]()
    for _ in range(_MOST_TRIES):
        votes = np.bincount(bins, weights * alive)
        if votes.max() < (2 if tracks else 1):
            break
        voters = np.flatnonzero(alive & (bins == votes.argmax()))
        seed = voters[np.argsort(offsets[voters])[len(voters) // 2]]
        matches, times = np.full(len(sound.peaks), -1), (float(ours["time"][seed]), float(theirs["time"][seed]))
        score = follow(sound.peaks, reference.peaks, *times, pitches[seed], _DROP, len(matches), matches)
        alive[voters[np.abs(offsets[voters] - offsets[seed]) < _NEAR_SECONDS]] = False
        if score < (_LEAST_FURTHER_SCORE if tracks else _LEAST_SCORE):
            continue
        tracks.append(track := _fitted(sound, reference, matches))
        inside = (here >= track.seconds[0]) & (here <= track.seconds[-1])
        alive &= ~(inside & (np.abs(track.at(here) - there) < _NEAR_SECONDS))
        # What is left inside a track is another turn of a loop. It is tried only while it could be a better track.
        rest = np.bincount(bins, alive)[bins]
        alive &= ~inside | (rest >= len(voters) / 2)
    return tracks


def _fitted(sound: StoredSound, reference: StoredSound, matches: Integers) -> _Track:
    rows = np.flatnonzero(matches >= 0)
    others, seconds = matches[rows], sound.seconds[rows]
    offsets = reference.seconds[others] - seconds
    ours, theirs = sound.peaks["frequency"][rows] + 1.0, reference.peaks["frequency"][others] + 1.0
    pitch = float(ours @ theirs / (theirs @ theirs))
    is_short = seconds[-1] - seconds[0] < _SHORT_SPAN_SECONDS
    pitch = 1.0 if abs(pitch - 1) < (_SHORT_SAME_SPEED if is_short else _SAME_SPEED) else pitch
    centred = seconds - seconds.mean()
    slope = pitch - 1 if is_short else float(centred @ offsets / (centred @ centred))
    slope = 0.0 if abs(slope) < _SAME_SPEED else slope
    rest = offsets - slope * centred
    middle = np.median(rest)
    drift = moving_sum(rest - middle, _SMOOTHED_MATCHES) / _SMOOTHED_MATCHES * (not is_short)
    return _Track(rows, others, seconds, middle + drift + slope * centred, 1 + slope, pitch)


def moving_sum(values: Array, width: int) -> Array:
    """The sum over a centred window of an odd width."""
    margin = np.zeros(width // 2 + 1)
    totals = np.cumsum(np.concatenate([margin, values, margin[1:]]))
    return np.asarray(totals[width:] - totals[:-width])
