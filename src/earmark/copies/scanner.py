"""Find the copies in a clip of any length, one window at a time, by seed and extend.

A detection in one window opens a chain. The chain is extended back through the windows that are still held, and on
through later ones, until its peaks stop matching. Then its edges are set. It is reported unless a stronger chain
overlaps it in both the clip and the recording (non-maximum suppression).

The sweeps of a window depend on no other window, so those of a long clip run ahead on other threads.
"""

import itertools
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from earmark.arrays import Arrays, Floats
from earmark.audio import RATE
from earmark.copies import clips
from earmark.copies.audibility import ClipHistory, Hearing
from earmark.copies.chains import Chain, ChainBuckets, Segment, recording_time
from earmark.copies.evidence import EVIDENCE, FIRST
from earmark.copies.peaks import RANK, SECONDS
from earmark.copies.stored import STORED_RANK
from earmark.copies.sweeps import Detection, Window, sweep_window
from earmark.cores import core_count, pipelined
from earmark.features.blocks import BLOCK_FRAMES, Block, blocks
from earmark.features.measured import Measured
from earmark.storage.parts import Part

_HELD_WINDOWS = 30  # bounds the memory. A copy can be traced back five minutes in a file, and 30 s in a live stream.
# What a chain lacks is judged when it is reported, or after this long, so that the clip's history can be dropped.
_UNHEARD_SECONDS = 40
# The deep sweeps double the cost of a window with no copy, and most of a programme has none. So after this much of a
# clip they take every second window. A copy that they find is traced into the others.
_ALL_DEEP_SECONDS = 60
_MOST_THREADS = 4  # one thread decodes the clip, and cannot keep more of them busy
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
    nested: bool = True
    """Whether a stretch of the clip is also reported at the other places where it recurs in the same recording."""


# For a file. A ten-second clip with an encoder's padding is still one window, and a copy survives 10 s of talk-over.
WHOLE = Windowing(window_seconds=10.5, hop_seconds=10.5, patience=350)
# For a stream. Windows overlap and the patience is about 2 s, so that a copy is reported soon after its end.
LIVE = Windowing(window_seconds=8.0, hop_seconds=1.0, patience=70, nested=False)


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
    hearing: Hearing = field(default_factory=Hearing)
    """Which of the passage's stored peaks are in the clip."""
    recording_peaks: int = 0
    """How many stored peaks the whole recording has."""

    @property
    def heard(self) -> float:
        """The share of the whole recording's sound that is in the clip. What is only masked counts as heard."""
        inside = self.hearing.peaks / self.recording_peaks if self.recording_peaks else 1.0
        return min(inside, 1.0) * (1 - self.hearing.missing_share)


Sweeper: TypeAlias = Callable[..., list[Detection]]
"""Does what `sweep_window` does."""


class _Turn(NamedTuple):
    """A window that is still to be searched."""

    window: Window
    deep: bool
    heard_seconds: float
    """How much of the clip had arrived when it was cut."""
    is_last: bool


class Scanner:
    """Takes a clip's peaks in order of time, and yields its copies. Memory does not grow with the clip's length."""

    def __init__(self, parts: Sequence[Part], windowing: Windowing = WHOLE, sweeper: Sweeper = sweep_window) -> None:
        self.parts, self._windowing, self._sweeper = parts, windowing, sweeper
        self._history, self.scanned = ClipHistory(), 0.0
        self._windows: deque[Window] = deque(maxlen=_HELD_WINDOWS)
        self._cut_until = self._next_deep = 0.0
        self._open: list[Chain] = []
        self._closed: dict[Chain, Copy] = {}  # ended, but held back while a stronger competitor is open
        self._reported: list[Chain] = []

    @property
    def settled(self) -> float:
        """The second of the clip before which no copy that has been detected, and not yet yielded, begins."""
        return min([self.scanned, *(chain.first for chain in (*self._open, *self._closed))])

    def scan(
        self, chunks: Iterable[Floats], frames: int = BLOCK_FRAMES, *, live: bool = False
    ) -> Iterator[tuple[list[Copy], float]]:
        """Scan samples in blocks of `frames`. After each window, yield the copies that ended and the seconds so far.

        Unless `live`, a clip of several blocks is read ahead, and searched on several threads.
        """
        pending = blocks(chunks, frames=frames)
        if (first := next(pending, None)) is None:
            return
        threads = 0 if live or first.is_last else min(core_count(), _MOST_THREADS)
        analysed = pipelined(_analysed, itertools.chain([first], pending), threads)
        turns = (turn for tables, until, last in analysed for turn in self._cut(tables, until, last=last))
        for turn, found in pipelined(self._sweep, turns, threads):
            yield list(self._advance(turn.window, found, last=turn.is_last)), turn.heard_seconds

    def feed(self, tables: Arrays, until: float, *, last: bool = False) -> Iterator[Copy]:
        """Take the clip's rows (see `clips.rows`) up to second `until`, and yield the copies that have ended."""
        for turn, found in map(self._sweep, self._cut(tables, until, last=last)):
            yield from self._advance(turn.window, found, last=turn.is_last)

    def _cut(self, tables: Arrays, until: float, *, last: bool) -> Iterator[_Turn]:
        """Add rows to the history, and yield the windows that they complete."""
        self._history.add(tables)
        hop, length = self._windowing.hop_seconds, self._windowing.window_seconds
        while self._cut_until + hop <= until or (last and self._cut_until < until):
            self._cut_until = end = min(self._cut_until + hop, until)
            start, is_last = max(end - length, 0.0), last and end == until
            if deep := start >= self._next_deep or is_last:
                self._next_deep = end + length * (end > _ALL_DEEP_SECONDS)
            peaks, envelopes = self._history.between(start, end), self._history.envelopes_between(start, end)
            window = Window(peaks.copy(), start, end, tables["clip_cepstra"], envelopes.copy())
            yield _Turn(window, deep, until, is_last)

    def _sweep(self, turn: _Turn) -> tuple[_Turn, list[Detection]]:
        return turn, self._sweeper(turn.window, [part for part in self.parts if part.wanted.any()], deep=turn.deep)

    def _advance(self, window: Window, found: list[Detection], *, last: bool) -> Iterator[Copy]:
        """Take the next window and its detections, and yield the copies that have ended."""
        self.scanned = window.end
        _extend(self._open, window, onward=True)
        self._discover(window, found)
        self._windows.append(window)
        yield from self._report(self._close(clip_is_over=last))
        if not last:
            self._forget()

    def _forget(self) -> None:
        """Drop the history that no chain can reach back to, once the older chains have been judged against it."""
        horizon = self.scanned - _UNHEARD_SECONDS
        for chain in (*self._open, *self._closed):
            if max(chain.first, chain.heard_until) < min(horizon, chain.last):
                chain.hear(self._history, self._start(chain), chain.last)
        self._history.forget(min(self._windows[0].start, horizon))

    def _discover(self, window: Window, found: list[Detection]) -> None:
        """Open a chain for each new detection in the window, and extend it back through the earlier windows."""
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
            ended = clip_is_over or chain.recording_ends <= self.scanned
            if ended or not self._few_peaks(chain, chain.tail, chain.last, self.scanned, self._windowing.patience):
                if copy := self._finished(chain, clip_is_over):
                    self._closed[chain] = copy
            elif sum(map(chain.competes, stronger.near(chain))) < _MOST_RIVALS:
                stronger.add(chain)
                still_open[chain.recording].append(chain)
                self._open.append(chain)
        return still_open

    def _report(self, undecided: dict[int, list[Chain]]) -> Iterator[Copy]:
        """Yield the closed copies that no stronger chain suppresses. `undecided` has the open chains by recording."""
        reported, strongest = ChainBuckets(self._reported), defaultdict[int, list[Chain]](list)
        for chain in sorted((*self._open, *self._closed, *self._reported), key=lambda chain: -chain.evidence):
            if len(strongest[chain.recording]) < _MOST_RIVALS:
                strongest[chain.recording].append(chain)
        for chain in sorted(self._closed, key=lambda chain: -chain.evidence):
            ahead = (other for other in undecided[chain.recording] if other.evidence > chain.evidence)
            # A reported copy cannot be withdrawn. It suppresses a later one, unless that has twice its evidence.
            beaten = (2 * other.evidence > chain.evidence and chain.competes(other) for other in reported.near(chain))
            rivals = strongest[chain.recording]
            nested = not self._windowing.nested and any(map(chain.is_nested_in, rivals))
            if nested or any(beaten) or any(map(chain.strays_from, rivals)):
                del self._closed[chain]
            elif any(chain.competes(other, growing=True) for other in ahead):
                undecided[chain.recording].append(chain)
            else:
                reported.add(chain)
                self._reported.append(chain)
                copy = self._closed.pop(chain)
                chain.hear(self._history, copy.clip_start, copy.clip_end)
                yield replace(copy, hearing=chain.hearing, recording_peaks=len(chain.part.tables["peaks"][chain.slot]))
        horizon = min(
            [self.scanned - self._windowing.hop_seconds * _HELD_WINDOWS, *(chain.first for chain in self._open)]
        )
        self._reported = [chain for chain in self._reported if chain.last >= horizon]

    def _finished(self, chain: Chain, clip_is_over: bool) -> Copy | None:
        """The copy that a chain stands for, with its edges set. None if it is too short to count."""
        latest, most = min(chain.recording_ends, self.scanned), _edge_misses(chain)
        start, end = self._start(chain), min(chain.last + _EDGE_SECONDS, latest)
        if (clip_is_over or latest < self.scanned) and self._few_peaks(chain, chain.tail, end, latest, most):
            end = latest
        if end - start < min(_SHORTEST_SECONDS, (chain.recording_ends - chain.recording_starts) / 2, self.scanned / 2):
            return None
        low, high = max(recording_time(chain.head, start), 0.0), recording_time(chain.tail, end)
        tempo, pitch = (high - low) / (end - start), 12 * math.log2(chain.pitch)
        return Copy(chain.recording, low, high, start, end, tempo, pitch, chain.evidence)

    def _start(self, chain: Chain) -> float:
        """The second of the clip at which a chain's copy starts."""
        earliest = max(chain.recording_starts, 0.0)
        start = max(chain.first - _EDGE_SECONDS, earliest)
        return earliest if self._few_peaks(chain, chain.head, earliest, start, _edge_misses(chain)) else start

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


def _analysed(block: Block) -> tuple[Arrays, float, bool]:
    return clips.rows(Measured(block)), block.sound_samples / RATE, block.is_last


def _edge_misses(chain: Chain) -> float:
    """The run of misses that gives `_EDGE_EVIDENCE`, if peaks near an edge match at half of the chain's rate."""
    return _EDGE_EVIDENCE / -math.log(1 - max(chain.share, 0.1) / 2)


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
