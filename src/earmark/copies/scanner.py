"""Copies in a clip of any length, a window at a time.

A window that has enough evidence for a line opens a copy. The copy is followed back through the windows that are
still held, and on through those to come, until its peaks stop agreeing. Then its edges are set, and it is given out
unless a stronger copy has the same seconds of both the clip and the recording.
"""

import math
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Arrays, Floats
from earmark.audio import RATE
from earmark.copies import clips
from earmark.copies.evidence import EVIDENCE, FIRST
from earmark.copies.peaks import RANK, SECONDS
from earmark.copies.stored import STORED_RANK
from earmark.copies.sweeps import Window, sweep_window
from earmark.copies.tracks import Segment, Shelf, Track, along
from earmark.features.blocks import BLOCK_FRAMES, blocks
from earmark.features.measured import Measured
from earmark.storage.parts import Part

_HELD_WINDOWS = 30
_APART_SECONDS = 0.01  # between a copy's last peak and where the search for more begins
_SHORTEST_SECONDS = 1.5  # or half the clip or the recording: two pieces of music may share one drum sample
_EDGE_SECONDS = 0.03  # beyond the outermost peak
_EDGE_EVIDENCE = 9.0  # it takes this much to believe that a copy stops just short of an end of the clip or recording
_MOST_RIVALS = 6  # in a loop every period is a line, and only the best are followed


@dataclass(frozen=True)
class Pace:
    """How a clip is cut into windows."""

    window_seconds: float
    hop_seconds: float
    patience: int
    """How many peaks, on either side, may go by unmatched before a copy is over."""


WHOLE = Pace(window_seconds=10.5, hop_seconds=10.5, patience=350)
LIVE = Pace(window_seconds=8.0, hop_seconds=1.0, patience=70)


@dataclass(frozen=True)
class Copy:
    """A passage of a recording that is the same recorded sound as a part of the clip. Times are in seconds."""

    recording: int
    start: float
    end: float
    clip_start: float
    clip_end: float
    tempo: float
    """Seconds of the recording for each second of the clip."""
    pitch: float
    """The semitones by which the clip is higher."""
    evidence: float
    """How far it exceeds the threshold, as a natural logarithm of odds."""


class Scanner:
    """Feed it a clip's peaks in order. Its memory does not grow with the clip."""

    def __init__(self, parts: Sequence[Part], pace: Pace = WHOLE) -> None:
        self.parts, self._pace = parts, pace
        self._peaks, self._scanned = np.empty((0, 3)), 0.0
        self._windows: deque[Window] = deque(maxlen=_HELD_WINDOWS)
        self._open: list[Track] = []
        self._closed: dict[Track, Copy] = {}  # they wait for a stronger rival to close
        self._given: list[Track] = []

    def scan(self, chunks: Iterable[Floats], frames: int = BLOCK_FRAMES) -> Iterator[tuple[list[Copy], float]]:
        """Scan samples in blocks of `frames`. After each, yield the copies that have ended and the seconds so far."""
        for block in blocks(chunks, frames=frames):
            seconds = block.sound_samples / RATE
            last = block.core.stop == len(block)  # only the last block has no margin after its core
            yield list(self.feed(clips.rows(Measured(block)), seconds, last=last)), seconds

    def feed(self, tables: Arrays, until: float, *, last: bool = False) -> Iterator[Copy]:
        """Take the clip's rows (see `clips.rows`) up to second `until`, and yield the copies that are over."""
        self._peaks = np.concatenate([self._peaks, tables["clip_peaks"]])
        while self._scanned + self._pace.hop_seconds <= until or (last and self._scanned < until):
            self._scanned = end = min(self._scanned + self._pace.hop_seconds, until)
            start = max(end - self._pace.window_seconds, 0.0)
            self._peaks = self._peaks[bisect_left(self._peaks[:, SECONDS], start) :]
            peaks = self._peaks[: bisect_left(self._peaks[:, SECONDS], end)].copy()
            window = Window(peaks, start, end, tables["clip_cepstra"])
            _follow(self._open, window, onward=True)
            self._discover(window)
            self._windows.append(window)
            if not (last and end == until):
                yield from self._give(self._close(clip_is_over=False))
        if last:
            yield from self._give(self._close(clip_is_over=True))

    def _discover(self, window: Window) -> None:
        """Open a track for each new line that the window has evidence for, and follow it back."""
        found = sweep_window(window, [part for part in self.parts if part.wanted.any()])
        known, opened, fresh = Shelf([*self._open, *self._closed, *self._given]), Shelf(), []
        for one in sorted(found, key=lambda one: one.threshold - one.piece[EVIDENCE]):
            track = Track(*one)
            if (
                not any(map(track.repeats, known.near(track)))
                and sum(map(track.rivals, opened.near(track))) < _MOST_RIVALS
            ):
                known.add(track)
                opened.add(track)
                fresh.append(track)
        self._open += fresh
        reached = window.start
        for earlier in reversed(self._windows):
            fresh = [track for track in fresh if track.recording_starts < reached]
            fresh = [track for track in fresh if track.stored(track.head, reached, track.first) <= self._pace.patience]
            _follow(fresh, earlier, onward=False)
            reached = earlier.start

    def _close(self, *, clip_is_over: bool) -> dict[int, list[Track]]:
        """Close the tracks that are over, drop those with many stronger rivals, and return the rest by recording."""
        ranked, self._open = sorted(self._open, key=lambda track: -track.evidence), []
        stronger, still_open = Shelf(), defaultdict(list)
        for track in ranked:
            ended = clip_is_over or track.recording_ends <= self._scanned
            if ended or not self._few_peaks(track, track.tail, track.last, self._scanned, self._pace.patience):
                if copy := self._finished(track, clip_is_over):
                    self._closed[track] = copy
            elif sum(map(track.rivals, stronger.near(track))) < _MOST_RIVALS:
                stronger.add(track)
                still_open[track.recording].append(track)
                self._open.append(track)
        return still_open

    def _give(self, undecided: dict[int, list[Track]]) -> Iterator[Copy]:
        """The closed copies that no stronger rival has beaten, or may yet beat."""
        given = Shelf(self._given)
        for track in sorted(self._closed, key=lambda track: -track.evidence):
            ahead = (other for other in undecided[track.recording] if other.evidence > track.evidence)
            # One that was given out early yields to a copy that has turned out far stronger.
            if any(2 * other.evidence > track.evidence and track.rivals(other) for other in given.near(track)):
                del self._closed[track]
            elif any(track.rivals(other, growing=True) for other in ahead):
                undecided[track.recording].append(track)
            else:
                given.add(track)
                self._given.append(track)
                yield self._closed.pop(track)
        horizon = min([self._scanned - self._pace.hop_seconds * _HELD_WINDOWS, *(track.first for track in self._open)])
        self._given = [track for track in self._given if track.last >= horizon]

    def _finished(self, track: Track, clip_is_over: bool) -> Copy | None:
        """Set the edges of a copy. None if it is too short a part of both sides."""
        earliest, latest = max(track.recording_starts, 0.0), min(track.recording_ends, self._scanned)
        start, end = max(track.first - _EDGE_SECONDS, earliest), min(track.last + _EDGE_SECONDS, latest)
        most = _EDGE_EVIDENCE / -math.log(1 - max(track.share, 0.1) / 2)
        if self._few_peaks(track, track.head, earliest, start, most):
            start = earliest
        if (clip_is_over or latest < self._scanned) and self._few_peaks(track, track.tail, end, latest, most):
            end = latest
        if end - start < min(_SHORTEST_SECONDS, (track.recording_ends - track.recording_starts) / 2, self._scanned / 2):
            return None
        low, high = max(along(track.head, start), 0.0), along(track.tail, end)
        tempo, pitch = (high - low) / (end - start), 12 * math.log2(track.pitch)
        return Copy(track.recording, low, high, start, end, tempo, pitch, track.evidence)

    def _few_peaks(self, track: Track, line: Segment, start: float, end: float, most: float) -> bool:
        """Whether neither side has more than `most` peaks of the stored ranks between these seconds of the clip."""
        if end - start < most / STORED_RANK / 2:
            return True
        if track.stored(line, start, end) > most:
            return False
        count = 0
        for window in self._windows:
            if start < min(end, window.end):
                low, high = window.peaks[:, SECONDS].searchsorted([start, end])
                count, start = count + int(np.count_nonzero(window.peaks[low:high, RANK] <= STORED_RANK)), window.end
        return count <= most


def _follow(tracks: list[Track], window: Window, *, onward: bool) -> None:
    """Extend `tracks` into a window that lies after them, or before."""
    by_part = defaultdict(list)
    for track in tracks:
        by_part[id(track.part)].append(track)
    for group in by_part.values():
        lines = np.array([(track.tail if onward else track.head)[:FIRST] for track in group])
        spans = [(one.last + _APART_SECONDS, math.inf) if onward else (0, one.first - _APART_SECONDS) for one in group]
        pieces = window.pieces(group[0].part, np.array([track.slot for track in group]), lines, np.array(spans))
        for track, piece in zip(group, pieces.tolist(), strict=True):
            track.join(piece)


def find_copies(parts: Sequence[Part], tables: Arrays, seconds: float) -> list[Copy]:
    """The copies of a whole clip, from what `clips.rows` gave."""
    return list(Scanner(parts).feed(tables, seconds, last=True))
