"""A chain is a copy that is still being found: the segments of successive windows that continue one alignment."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np

from earmark.copies.audibility import ClipHistory, Hearing
from earmark.copies.evidence import EVIDENCE, FIRST, LAST, SHARE, SUPPORT
from earmark.copies.peaks import HERTZ, SECONDS
from earmark.copies.stored import TIME_STEP_SECONDS, decoded
from earmark.copies.votes import OFFSET, PITCH, TEMPO
from earmark.features.blocks import HOP_SECONDS
from earmark.storage.parts import Part

Segment: TypeAlias = list[float]

# A segment extends a chain if its support exceeds a gap penalty in nats. Only one line is tested, so the base is far
# under the detection threshold.
_JOINING = 3.0
_JOINING_PER_PEAK = 0.25  # for each stored peak in the gap: about what a miss costs in the model of a damaged copy
_JOINING_AT_MOST = 18.0  # one given line reaches this by chance under once in 10^7, so it bridges any gap
# Two fits to one copy agree to within this. Both are several times the error of a fitted line.
_SAME_LINE_SECONDS, _SAME_LINE_PITCH = 0.08, 0.01
# Chains compete if they overlap by these seconds, or by this share of the shorter. Less is only the uncertainty of the
# edges, as when a jingle plays twice back to back.
_RIVAL_SECONDS, _RIVAL_SHARE = 0.5, 0.3
# A line at a slightly wrong speed crosses a loop's true lines, and matches there briefly and poorly: for under this
# share of the true chain's length, and at under this share of its evidence for each second.
_STRAY_LENGTH, _STRAY_RATE = 0.5, 0.3
_SAME_SPEED = 0.003  # the error of a fitted tempo or pitch
_NESTED_SECONDS = 1.5  # two chains of one stretch of the clip differ in length by less than this
_BUCKET_SECONDS = 30  # affects only speed: a jingle or an advert lies in one or two buckets


def recording_time(line: Segment, seconds: float) -> float:
    """The second of the recording at which a line puts this second of the clip."""
    return line[OFFSET] + line[TEMPO] * seconds


class Chain:
    """The first and last segments of a copy (`head` and `tail`), and running sums over all of its segments.

    It spans the seconds `first` to `last` of the clip, and `low` to `high` of the recording. `evidence` is its total
    in nats above the threshold. `hearing` covers the clip up to second `heard_until`.
    """

    def __init__(self, part: Part, slot: int, segment: Segment, threshold: float) -> None:
        self.part, self.slot, self.recording = part, slot, int(part.ids[slot])
        self.head = self.tail = segment
        self.evidence = segment[EVIDENCE] - threshold
        self._support = self._shares = self._pitches = 0.0
        self.hearing, self.heard_until = Hearing(), -math.inf
        self._unheard: list[Segment] = []
        self._count(segment)

    def join(self, segment: Segment) -> None:
        """Add a segment that lies before or after all the others, if its support exceeds the gap penalty."""
        if segment[SUPPORT] < _JOINING:
            return
        onward = segment[FIRST] > self.head[FIRST]
        gap = (self.tail[LAST], segment[FIRST]) if onward else (segment[LAST], self.head[FIRST])
        if segment[SUPPORT] > _JOINING_AT_MOST or segment[SUPPORT] > _JOINING + _JOINING_PER_PEAK * self.stored_peaks(
            segment, *gap
        ):
            self.head, self.tail = (self.head, segment) if onward else (segment, self.tail)
            self.evidence += segment[SUPPORT]
            self._count(segment)

    def _count(self, segment: Segment) -> None:
        self._unheard.append(segment)
        self._support += segment[SUPPORT]
        self._shares += segment[SUPPORT] * segment[SHARE]
        self._pitches += segment[SUPPORT] * segment[PITCH]
        self.first, self.last = self.head[FIRST], self.tail[LAST]
        self.low, self.high = recording_time(self.head, self.first), recording_time(self.tail, self.last)

    @property
    def share(self) -> float:
        """The fraction of the stored peaks that matched."""
        return self._shares / self._support

    @property
    def pitch(self) -> float:
        """The ratio of the clip's frequencies to the recording's."""
        return self._pitches / self._support

    @property
    def recording_starts(self) -> float:
        """The second of the clip at which the recording would begin."""
        return -self.head[OFFSET] / self.head[TEMPO]

    @property
    def recording_ends(self) -> float:
        """The second of the clip at which the recording would end. One that lacks its frames ends at its last peak."""
        seconds = len(self.part.tables["frames"][self.slot]) * HOP_SECONDS
        seconds = seconds or int(self.part.tables["peaks"][self.slot]["time"][-1]) * TIME_STEP_SECONDS
        return (seconds - self.tail[OFFSET]) / self.tail[TEMPO]

    def stored_peaks(self, line: Segment, start: float, end: float) -> int:
        """How many stored peaks a line puts between these seconds of the clip."""
        return max(self._row(line, end) - self._row(line, start), 0)

    def _row(self, line: Segment, seconds: float) -> int:
        """The number of the first stored peak that a line puts at or after this second of the clip."""
        times = self.part.tables["peaks"][self.slot]["time"]
        return bisect_left(times, round(recording_time(line, seconds) / TIME_STEP_SECONDS), key=int)

    def hear(self, history: ClipHistory, start: float, end: float) -> None:
        """Add to `hearing` what it does not yet cover of these seconds of the clip."""
        start, segments = max(start, self.heard_until), sorted(self._unheard, key=lambda segment: segment[FIRST])
        rows = slice(self._row(segments[0], start), self._row(segments[-1], end))
        stored, lines = decoded(self.part.tables["peaks"][self.slot][rows]), np.array(segments)
        # Each peak follows the line of the latest segment that begins before it, since a tape may drift.
        begins = lines[1:, OFFSET] + lines[1:, TEMPO] * lines[1:, FIRST]
        lines = lines[begins.searchsorted(stored[:, SECONDS])]
        seconds, hertz = (stored[:, SECONDS] - lines[:, OFFSET]) / lines[:, TEMPO], stored[:, HERTZ] * lines[:, PITCH]
        self.hearing += history.hear(stored, seconds.clip(start, end), hertz, self.part.tables["frames"][self.slot])
        self.heard_until, self._unheard = max(start, end), [self.tail]

    def repeats(self, other: "Chain") -> bool:
        """Whether this is a second detection of `other`: it overlaps it and lies on its line."""
        line, known = self.head, other.tail
        return (
            abs(self.low - recording_time(known, self.first)) < _SAME_LINE_SECONDS
            and abs(self.high - recording_time(known, self.last)) < _SAME_LINE_SECONDS
            and abs(line[PITCH] - known[PITCH]) < _SAME_LINE_PITCH
            and self.first <= other.last
        )

    def strays_from(self, other: "Chain") -> bool:
        """Whether this is a brief, poor match at another speed, in a part of the clip that `other` explains."""
        seconds, others = self.last - self.first, other.last - other.first
        change = max(abs(self.head[TEMPO] - other.head[TEMPO]), abs(self.pitch - other.pitch))
        return (
            other.first < (self.first + self.last) / 2 < other.last
            and seconds < _STRAY_LENGTH * others
            and self.evidence * others < _STRAY_RATE * other.evidence * seconds
            and change > _SAME_SPEED
        )

    def is_nested_in(self, other: "Chain") -> bool:
        """Whether this is a weaker match of sound that `other` explains, as when a chorus also matches its repeat.

        An equally long one must have under half of the evidence, and even then counts as an occurrence of its own if
        the clip starts with it: a jingle that is piped in has faint airings too.
        """
        shorter = (other.last - other.first) - (self.last - self.first) > _NESTED_SECONDS
        fainter = 2 * self.evidence < other.evidence and other.first > _NESTED_SECONDS
        inside = other.first - _NESTED_SECONDS < self.first and self.last < other.last + _NESTED_SECONDS
        overlaps = other.first < (self.first + self.last) / 2 < other.last
        return inside and overlaps and self.evidence < other.evidence and (shorter or fainter)

    def competes(self, other: "Chain", *, growing: bool = False) -> bool:
        """Whether the two overlap in both clip and recording. With `growing`, `other` may yet reach further."""
        least = min(_RIVAL_SHARE * min(self.last - self.first, other.last - other.first), _RIVAL_SECONDS)
        in_recording = (self.high if growing else min(self.high, other.high)) - max(self.low, other.low)
        return in_recording >= least and min(self.last, other.last) - max(self.first, other.first) >= least


class ChainBuckets:
    """Chains hashed by recording and time, so that a jingle with 1,000 airings does not take a million comparisons."""

    def __init__(self, chains: Iterable[Chain] = ()) -> None:
        self._chains: defaultdict[tuple[int, int], list[Chain]] = defaultdict(list)
        for chain in chains:
            self.add(chain)

    def add(self, chain: Chain) -> None:
        for bucket in _buckets(chain):
            self._chains[bucket].append(chain)

    def near(self, chain: Chain) -> set[Chain]:
        """The chains that may overlap `chain` in its recording."""
        return {other for bucket in _buckets(chain) for other in self._chains[bucket]}


def _buckets(chain: Chain) -> Iterator[tuple[int, int]]:
    for bucket in range(int(chain.low // _BUCKET_SECONDS), int(chain.high // _BUCKET_SECONDS) + 1):
        yield chain.recording, bucket
