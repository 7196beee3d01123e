"""Find the copies in a clip of any length, one window at a time, by seed and extend.

A detection in one window opens a chain. The chain is extended back through the windows that are still held, and on
through later ones, until its peaks stop matching. Then its edges are set. It is reported unless a stronger chain
overlaps it in both the clip and the recording (non-maximum suppression).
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
from earmark.copies.chains import Chain, ChainBuckets, Segment, recording_time
from earmark.copies.evidence import EVIDENCE, FIRST
from earmark.copies.peaks import RANK, SECONDS
from earmark.copies.stored import STORED_RANK
from earmark.copies.sweeps import Window, sweep_window
from earmark.features.blocks import BLOCK_FRAMES, blocks
from earmark.features.measured import Measured
from earmark.storage.parts import Part

_HELD_WINDOWS = 30  # bounds the memory. A copy can be traced back five minutes in a file, and 30 s in a live stream.
_APART_SECONDS = 0.01  # an extension starts this far past a chain's last peak, so that the peak is not counted twice
_SHORTEST_SECONDS = 1.5  # or half of the clip or recording. Two pieces that share one drum sample are not copies.
_EDGE_SECONDS = 0.03  # a peak marks the middle of an event, so a copy reaches a little past its outermost ones
# A copy that stops just short of an end of the clip or recording is extended to it, unless the unmatched peaks between
# give this much evidence against that: odds of about 8,000 to 1.
_EDGE_EVIDENCE = 9.0
_MOST_RIVALS = 6  # looped music matches at every multiple of its period. Only this many of those chains are extended.


@dataclass(frozen=True)
class Windowing:
    """How a clip is cut into windows."""

    window_seconds: float
    hop_seconds: float
    patience: int
    """How many peaks in a row, of the clip or of the recording, may go unmatched before a copy has ended."""


# For a file. A ten-second clip with an encoder's padding is still one window, and a copy survives 10 s of talk-over.
WHOLE = Windowing(window_seconds=10.5, hop_seconds=10.5, patience=350)
# For a stream. Windows overlap and the patience is about 2 s, so that a copy is reported soon after its end.
LIVE = Windowing(window_seconds=8.0, hop_seconds=1.0, patience=70)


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
    """The log-likelihood ratio in nats, less the threshold."""


class Scanner:
    """Takes a clip's peaks in order of time, and yields its copies. Memory does not grow with the clip's length."""

    def __init__(self, parts: Sequence[Part], windowing: Windowing = WHOLE) -> None:
        self.parts, self._windowing = parts, windowing
        self._peaks, self._scanned = np.empty((0, 3)), 0.0
        self._windows: deque[Window] = deque(maxlen=_HELD_WINDOWS)
        self._open: list[Chain] = []
        self._closed: dict[Chain, Copy] = {}  # ended, but held back while a stronger competitor is open
        self._reported: list[Chain] = []

    def scan(self, chunks: Iterable[Floats], frames: int = BLOCK_FRAMES) -> Iterator[tuple[list[Copy], float]]:
        """Scan samples in blocks of `frames`. After each, yield the copies that have ended and the seconds so far."""
        for block in blocks(chunks, frames=frames):
            seconds = block.sound_samples / RATE
            last = block.core.stop == len(block)  # only the last block has no margin after its core
            yield list(self.feed(clips.rows(Measured(block)), seconds, last=last)), seconds

    def feed(self, tables: Arrays, until: float, *, last: bool = False) -> Iterator[Copy]:
        """Take the clip's rows (see `clips.rows`) up to second `until`, and yield the copies that have ended."""
        self._peaks = np.concatenate([self._peaks, tables["clip_peaks"]])
        while self._scanned + self._windowing.hop_seconds <= until or (last and self._scanned < until):
            self._scanned = end = min(self._scanned + self._windowing.hop_seconds, until)
            start = max(end - self._windowing.window_seconds, 0.0)
            self._peaks = self._peaks[bisect_left(self._peaks[:, SECONDS], start) :]
            peaks = self._peaks[: bisect_left(self._peaks[:, SECONDS], end)].copy()
            window = Window(peaks, start, end, tables["clip_cepstra"])
            _extend(self._open, window, onward=True)
            self._discover(window)
            self._windows.append(window)
            if not (last and end == until):
                yield from self._report(self._close(clip_is_over=False))
        if last:
            yield from self._report(self._close(clip_is_over=True))

    def _discover(self, window: Window) -> None:
        """Open a chain for each new detection in the window, and extend it back through the earlier windows."""
        found = sweep_window(window, [part for part in self.parts if part.wanted.any()])
        known, opened, fresh = ChainBuckets([*self._open, *self._closed, *self._reported]), ChainBuckets(), []
        for one in sorted(found, key=lambda one: one.threshold - one.segment[EVIDENCE]):
            chain = Chain(*one)
            if (
                not any(map(chain.repeats, known.near(chain)))
                and sum(map(chain.competes, opened.near(chain))) < _MOST_RIVALS
            ):
                known.add(chain)
                opened.add(chain)
                fresh.append(chain)
        self._open += fresh
        reached, patience = window.start, self._windowing.patience
        for earlier in reversed(self._windows):
            fresh = [chain for chain in fresh if chain.recording_starts < reached]
            fresh = [chain for chain in fresh if chain.stored_peaks(chain.head, reached, chain.first) <= patience]
            _extend(fresh, earlier, onward=False)
            reached = earlier.start

    def _close(self, *, clip_is_over: bool) -> dict[int, list[Chain]]:
        """Close the chains that have ended, drop those with many stronger competitors, and return the rest."""
        ranked, self._open = sorted(self._open, key=lambda chain: -chain.evidence), []
        stronger, still_open = ChainBuckets(), defaultdict(list)
        for chain in ranked:
            ended = clip_is_over or chain.recording_ends <= self._scanned
            if ended or not self._few_peaks(chain, chain.tail, chain.last, self._scanned, self._windowing.patience):
                if copy := self._finished(chain, clip_is_over):
                    self._closed[chain] = copy
            elif sum(map(chain.competes, stronger.near(chain))) < _MOST_RIVALS:
                stronger.add(chain)
                still_open[chain.recording].append(chain)
                self._open.append(chain)
        return still_open

    def _report(self, undecided: dict[int, list[Chain]]) -> Iterator[Copy]:
        """Yield the closed copies that no stronger chain suppresses. `undecided` has the open chains by recording."""
        reported = ChainBuckets(self._reported)
        for chain in sorted(self._closed, key=lambda chain: -chain.evidence):
            ahead = (other for other in undecided[chain.recording] if other.evidence > chain.evidence)
            # A reported copy cannot be withdrawn. It suppresses a later one, unless that has twice its evidence.
            if any(2 * other.evidence > chain.evidence and chain.competes(other) for other in reported.near(chain)):
                del self._closed[chain]
            elif any(chain.competes(other, growing=True) for other in ahead):
                undecided[chain.recording].append(chain)
            else:
                reported.add(chain)
                self._reported.append(chain)
                yield self._closed.pop(chain)
        horizon = min(
            [self._scanned - self._windowing.hop_seconds * _HELD_WINDOWS, *(chain.first for chain in self._open)]
        )
        self._reported = [chain for chain in self._reported if chain.last >= horizon]

    def _finished(self, chain: Chain, clip_is_over: bool) -> Copy | None:
        """The copy that a chain stands for, with its edges set. None if it is too short to count."""
        earliest, latest = max(chain.recording_starts, 0.0), min(chain.recording_ends, self._scanned)
        start, end = max(chain.first - _EDGE_SECONDS, earliest), min(chain.last + _EDGE_SECONDS, latest)
        # The run of misses that gives `_EDGE_EVIDENCE`, if peaks near an edge match at half of the chain's rate.
        most = _EDGE_EVIDENCE / -math.log(1 - max(chain.share, 0.1) / 2)
        if self._few_peaks(chain, chain.head, earliest, start, most):
            start = earliest
        if (clip_is_over or latest < self._scanned) and self._few_peaks(chain, chain.tail, end, latest, most):
            end = latest
        if end - start < min(_SHORTEST_SECONDS, (chain.recording_ends - chain.recording_starts) / 2, self._scanned / 2):
            return None
        low, high = max(recording_time(chain.head, start), 0.0), recording_time(chain.tail, end)
        tempo, pitch = (high - low) / (end - start), 12 * math.log2(chain.pitch)
        return Copy(chain.recording, low, high, start, end, tempo, pitch, chain.evidence)

    def _few_peaks(self, chain: Chain, line: Segment, start: float, end: float, most: float) -> bool:
        """Whether clip and recording each have at most `most` strong peaks between these seconds of the clip."""
        if end - start < most / STORED_RANK / 2:  # too brief to hold them, even at twice the usual rate
            return True
        if chain.stored_peaks(line, start, end) > most:
            return False
        count = 0
        for window in self._windows:
            if start < min(end, window.end):
                low, high = window.peaks[:, SECONDS].searchsorted([start, end])
                count, start = count + int(np.count_nonzero(window.peaks[low:high, RANK] <= STORED_RANK)), window.end
        return count <= most


def _extend(chains: list[Chain], window: Window, *, onward: bool) -> None:
    """Extend `chains` into a window that lies after them if `onward`, and else before them."""
    by_part = defaultdict(list)
    for chain in chains:
        by_part[id(chain.part)].append(chain)
    for group in by_part.values():
        lines = np.array([(chain.tail if onward else chain.head)[:FIRST] for chain in group])
        spans = [(one.last + _APART_SECONDS, math.inf) if onward else (0, one.first - _APART_SECONDS) for one in group]
        segments = window.segments(group[0].part, np.array([chain.slot for chain in group]), lines, np.array(spans))
        for chain, segment in zip(group, segments.tolist(), strict=True):
            chain.join(segment)


def find_copies(parts: Sequence[Part], tables: Arrays, seconds: float) -> list[Copy]:
    """The copies of a whole clip, from what `clips.rows` gave."""
    return list(Scanner(parts).feed(tables, seconds, last=True))
