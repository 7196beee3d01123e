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

from earmark.arrays import Arrays
from earmark.copies.evidence import EVIDENCE, FIRST, LAST, SHARE, SUPPORT
from earmark.copies.peaks import RANK, SECONDS
from earmark.copies.stored import STORED_RANK, TIME_STEP_SECONDS
from earmark.copies.sweeps import SEARCH, Window, sweep_window
from earmark.copies.voting import OFFSET, PITCH, TEMPO, Sweep
from earmark.features.blocks import HOP_SECONDS
from earmark.storage.parts import Part

_HELD_WINDOWS = 30
_APART_SECONDS = 0.01  # between a copy's last peak and where the search for more begins
_SAME_LINE_SECONDS, _SAME_LINE_PITCH = 0.08, 0.01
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
    """How many stored peaks in a row may go unheard before a copy is over."""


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
    share: float
    """Of the recording's peaks in the passage, those that the clip has too."""


class _Track:
    """A copy that is being followed: its first and last pieces, and the sums over all of them."""

    def __init__(self, part: Part, slot: int, piece: list[float], needed: float) -> None:
        self.part, self.slot, self.recording = part, slot, int(part.ids[slot])
        self.head = self.tail = piece
        self.ranges = _ranges(piece, piece)
        self.evidence = piece[EVIDENCE] - needed
        self.support, self.shares, self.pitches = piece[SUPPORT], *(piece[SUPPORT] * piece[c] for c in (SHARE, PITCH))

    def join(self, piece: list[float], unheard: int) -> bool:
        """Add a piece that lies `unheard` stored peaks away, if it is worth the gap."""
        if piece[SUPPORT] < min(3 + unheard / 4, 18):
            return False
        if piece[FIRST] < self.head[FIRST]:
            self.head = piece
        else:
            self.tail = piece
        self.ranges = _ranges(self.head, self.tail)
        self.evidence += piece[SUPPORT]
        self.support += piece[SUPPORT]
        self.shares += piece[SUPPORT] * piece[SHARE]
        self.pitches += piece[SUPPORT] * piece[PITCH]
        return True

    def stored_between(self, line: list[float], start: float, end: float) -> int:
        """How many stored peaks the line puts between these seconds of the clip."""
        times = self.part.tables["peaks"][self.slot]["time"]
        low, high = (bisect_left(times, _along(line, seconds) / TIME_STEP_SECONDS) for seconds in (start, end))
        return max(high - low, 0)

    @property
    def recording_ends(self) -> float:
        """The second of the clip at which the recording would be over."""
        seconds = len(self.part.tables["frames"][self.slot]) * HOP_SECONDS
        return (seconds - self.tail[OFFSET]) / self.tail[TEMPO]


def _along(line: list[float], seconds: float) -> float:
    return line[OFFSET] + line[TEMPO] * seconds


def _ranges(head: list[float], tail: list[float]) -> tuple[float, float, float, float]:
    """From the first peak that agrees to the last, in the clip and in the recording."""
    return head[FIRST], tail[LAST], _along(head, head[FIRST]), _along(tail, tail[LAST])


def _rivals(one: _Track, other: _Track, *, growing: bool = False) -> bool:
    """Whether two copies of one recording claim the same seconds on both sides, or may once `other` has grown."""
    (a, b, c, d), (e, f, g, h) = one.ranges, other.ranges
    if d <= g or (h <= c and not growing):
        return False
    least = min(0.3 * min(b - a, f - e), 0.5)
    return min(b, f) - max(a, e) >= least and (d if growing else min(d, h)) - max(c, g) >= least


class Scanner:
    """Feed it a clip's peaks in order. Its memory does not grow with the clip."""

    def __init__(self, parts: Sequence[Part], pace: Pace = WHOLE, sweeps: Sequence[Sweep] = SEARCH) -> None:
        self.parts, self._pace, self._sweeps = parts, pace, sweeps
        self._peaks, self._scanned = np.empty((0, 3)), 0.0
        self._windows: deque[Window] = deque(maxlen=_HELD_WINDOWS)
        self._open: list[_Track] = []
        self._closed: list[tuple[_Track, Copy]] = []  # they wait for a stronger rival to close
        self._given: list[_Track] = []

    def feed(self, tables: Arrays, until: float, *, last: bool = False) -> Iterator[Copy]:
        """Take the clip's rows (see `clips.rows`) up to second `until`, and yield the copies that are over."""
        peaks = tables["clip_peaks"]
        self._peaks = np.concatenate([self._peaks, peaks]) if len(self._peaks) else peaks
        while self._scanned + self._pace.hop_seconds <= until or (last and self._scanned < until):
            self._scanned = end = min(self._scanned + self._pace.hop_seconds, until)
            start = max(end - self._pace.window_seconds, 0.0)
            self._peaks = self._peaks[bisect_left(self._peaks[:, SECONDS], start) :]
            window = Window(
                self._peaks[: bisect_left(self._peaks[:, SECONDS], end)], start, end, tables["clip_cepstra"]
            )
            self._follow(self._open, window, onward=True)
            self._windows.append(window)
            self._discover(window)
            yield from self._close(everything=False)
        if last:
            yield from self._close(everything=True)

    def _follow(self, tracks: list[_Track], window: Window, *, onward: bool) -> list[_Track]:
        """Extend `tracks` into a window, and return those that grew."""
        by_part, grown = defaultdict(list), []
        for track in tracks:
            by_part[id(track.part)].append(track)
        for group in by_part.values():
            ends = [track.tail if onward else track.head for track in group]
            spans = [(p[LAST] + _APART_SECONDS, math.inf) if onward else (0, p[FIRST] - _APART_SECONDS) for p in ends]
            slots, lines = np.array([track.slot for track in group]), np.array(ends)[:, :3]
            pieces = window.pieces(group[0].part, slots, lines, np.array(spans)).tolist()
            for track, end, piece in zip(group, ends, pieces, strict=True):
                gap = (end[LAST], piece[FIRST]) if onward else (piece[LAST], end[FIRST])
                if piece[SUPPORT] and track.join(piece, track.stored_between(end, *gap)):
                    grown.append(track)
        return grown

    def _discover(self, window: Window) -> None:
        known, fresh = _by_recording([*self._open, *self._given, *(track for track, _ in self._closed)]), []
        parts = [part for part in self.parts if part.wanted.any()]
        found = sorted(sweep_window(window, parts, self._sweeps), key=lambda one: one[3] - one[2][EVIDENCE])
        for part, slot, piece, needed in found:
            others = known[int(part.ids[slot])]
            if not any(_continues(other, piece) for other in others):
                track = _Track(part, slot, piece, needed)
                if sum(_rivals(track, other) for other in others if other in fresh) < _MOST_RIVALS:
                    others.append(track)
                    fresh.append(track)
        self._open += fresh
        for earlier in reversed(self._windows):
            if earlier is not window:
                self._follow([track for track in fresh if earlier.start < track.head[FIRST]], earlier, onward=False)
            fresh = [t for t in fresh if t.stored_between(t.head, earlier.start, t.head[FIRST]) < self._pace.patience]
            if not (fresh := [track for track in fresh if _along(track.head, earlier.start) > 0]):
                break

    def _close(self, *, everything: bool) -> Iterator[Copy]:
        ranked, self._open = sorted(self._open, key=lambda track: -track.evidence), []
        stronger = _by_recording([])
        for track in ranked:
            unheard = 0 if everything else track.stored_between(track.tail, track.tail[LAST], self._scanned)
            if everything or unheard > self._pace.patience or track.recording_ends <= self._scanned:
                if copy := self._finished(track, everything):
                    self._closed.append((track, copy))
            elif sum(_rivals(track, other) for other in stronger[track.recording]) < _MOST_RIVALS:
                stronger[track.recording].append(track)
                self._open.append(track)

        waiting, self._closed = sorted(self._closed, key=lambda pair: -pair[0].evidence), []
        given = _by_recording(self._given)
        for track, copy in waiting:
            if any(2 * other.evidence > track.evidence and _rivals(track, other) for other in given[track.recording]):
                continue
            ahead = [other for other in stronger[track.recording] if other.evidence > track.evidence]
            if any(_rivals(track, other, growing=True) for other in ahead):
                self._closed.append((track, copy))
                stronger[track.recording].append(track)
            else:
                given[track.recording].append(track)
                self._given.append(track)
                yield copy
        horizon = min([self._windows[0].start, *(track.head[FIRST] for track in self._open)])
        self._given = [track for track in self._given if track.tail[LAST] >= horizon]

    def _finished(self, track: _Track, clip_is_over: bool) -> Copy | None:
        """Set the edges of a copy. None if it is too short a part of both sides."""
        head, tail, share = track.head, track.tail, track.shares / track.support
        earliest, latest = max(-head[OFFSET] / head[TEMPO], 0.0), min(track.recording_ends, self._scanned)
        most = _EDGE_EVIDENCE / -math.log(1 - max(share, 0.1) / 2)
        start, end = max(head[FIRST] - _EDGE_SECONDS, earliest), min(tail[LAST] + _EDGE_SECONDS, latest)
        if self._few_peaks(track, head, earliest, start, most):
            start = earliest
        if (clip_is_over or latest < self._scanned) and self._few_peaks(track, tail, end, latest, most):
            end = latest
        whole = min(track.recording_ends + head[OFFSET] / head[TEMPO], self._scanned)
        if end - start < min(_SHORTEST_SECONDS, whole / 2):
            return None
        low, high = max(_along(head, start), 0.0), _along(tail, end)
        pitch = 12 * math.log2(track.pitches / track.support)
        return Copy(track.recording, low, high, start, end, (high - low) / (end - start), pitch, track.evidence, share)

    def _few_peaks(self, track: _Track, line: list[float], start: float, end: float, most: float) -> bool:
        """Whether neither side has more than `most` peaks of the stored ranks between these seconds of the clip."""
        if end - start < most / STORED_RANK / 2:
            return True
        if track.stored_between(line, start, end) > most:
            return False
        count = 0
        for window in self._windows:
            if start < min(end, window.end):
                low, high = window.peaks[:, SECONDS].searchsorted([start, end])
                count, start = count + np.count_nonzero(window.peaks[low:high, RANK] <= STORED_RANK), window.end
        return count <= most


def _continues(track: _Track, piece: list[float]) -> bool:
    """Whether a piece only repeats what a copy holds."""
    line = track.tail
    apart, drift = piece[OFFSET] - line[OFFSET], piece[TEMPO] - line[TEMPO]
    return (
        abs(apart + drift * piece[FIRST]) < _SAME_LINE_SECONDS
        and abs(apart + drift * piece[LAST]) < _SAME_LINE_SECONDS
        and abs(piece[PITCH] - line[PITCH]) < _SAME_LINE_PITCH
        and piece[FIRST] <= line[LAST]
    )


def _by_recording(tracks: Iterable[_Track]) -> defaultdict[int, list[_Track]]:
    groups = defaultdict(list)
    for track in tracks:
        groups[track.recording].append(track)
    return groups


def find_copies(parts: Sequence[Part], tables: Arrays, seconds: float, sweeps: Sequence[Sweep] = SEARCH) -> list[Copy]:
    """The copies of a whole clip."""
    return list(Scanner(parts, WHOLE, sweeps).feed(tables, seconds, last=True))
