"""A copy while it is being followed through a clip, and how such copies compete."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from earmark.copies.evidence import EVIDENCE, FIRST, LAST, SHARE, SUPPORT
from earmark.copies.stored import TIME_STEP_SECONDS
from earmark.copies.votes import OFFSET, PITCH, TEMPO
from earmark.features.blocks import HOP_SECONDS
from earmark.storage.parts import Part

Segment: TypeAlias = list[float]

# A piece joins a track with this much evidence, and more for each stored peak between them, up to what chance hardly
# reaches on one given line.
_JOINING, _JOINING_A_PEAK, _JOINING_AT_MOST = 3.0, 0.25, 18.0
_SAME_LINE_SECONDS, _SAME_LINE_PITCH = 0.08, 0.01
_RIVAL_SECONDS, _RIVAL_SHARE = 0.5, 0.3  # the lesser overlap makes rivals: two plays back to back only touch
_SHELF_SECONDS = 30


def along(line: Segment, seconds: float) -> float:
    """The second of the recording at which a line puts this second of the clip."""
    return line[OFFSET] + line[TEMPO] * seconds


class Track:
    """The first and last pieces of a copy, and sums over all of them."""

    def __init__(self, part: Part, slot: int, piece: Segment, threshold: float) -> None:
        self.part, self.slot, self.recording = part, slot, int(part.ids[slot])
        self.head = self.tail = piece
        self.evidence = piece[EVIDENCE] - threshold
        self._support = self._shares = self._pitches = 0.0
        self._count(piece)

    def join(self, piece: Segment) -> None:
        """Add a piece that lies before or after all the others, if it is worth the gap."""
        if piece[SUPPORT] < _JOINING:
            return
        onward = piece[FIRST] > self.head[FIRST]
        gap = (self.tail[LAST], piece[FIRST]) if onward else (piece[LAST], self.head[FIRST])
        if piece[SUPPORT] > _JOINING_AT_MOST or piece[SUPPORT] > _JOINING + _JOINING_A_PEAK * self.stored(piece, *gap):
            self.head, self.tail = (self.head, piece) if onward else (piece, self.tail)
            self.evidence += piece[SUPPORT]
            self._count(piece)

    def _count(self, piece: Segment) -> None:
        self._support += piece[SUPPORT]
        self._shares += piece[SUPPORT] * piece[SHARE]
        self._pitches += piece[SUPPORT] * piece[PITCH]
        self.first, self.last = self.head[FIRST], self.tail[LAST]
        self.low, self.high = along(self.head, self.first), along(self.tail, self.last)

    @property
    def share(self) -> float:
        """Of the stored peaks, those that were found."""
        return self._shares / self._support

    @property
    def pitch(self) -> float:
        """How many times as high the clip is."""
        return self._pitches / self._support

    @property
    def recording_starts(self) -> float:
        """The second of the clip at which the recording would begin."""
        return -self.head[OFFSET] / self.head[TEMPO]

    @property
    def recording_ends(self) -> float:
        """The second of the clip at which it would be over."""
        return (len(self.part.tables["frames"][self.slot]) * HOP_SECONDS - self.tail[OFFSET]) / self.tail[TEMPO]

    def stored(self, line: Segment, start: float, end: float) -> int:
        """How many stored peaks a line puts between these seconds of the clip."""
        times = self.part.tables["peaks"][self.slot]["time"]
        low, high = (
            bisect_left(times, round(along(line, seconds) / TIME_STEP_SECONDS), key=int) for seconds in (start, end)
        )
        return max(high - low, 0)

    def repeats(self, other: "Track") -> bool:
        """Whether this is only `other`, found again."""
        line, known = self.head, other.tail
        return (
            abs(self.low - along(known, self.first)) < _SAME_LINE_SECONDS
            and abs(self.high - along(known, self.last)) < _SAME_LINE_SECONDS
            and abs(line[PITCH] - known[PITCH]) < _SAME_LINE_PITCH
            and self.first <= other.last
        )

    def rivals(self, other: "Track", *, growing: bool = False) -> bool:
        """Whether both claim the same seconds of the clip and of the recording, or may once `other` has grown."""
        least = min(_RIVAL_SHARE * min(self.last - self.first, other.last - other.first), _RIVAL_SECONDS)
        in_recording = (self.high if growing else min(self.high, other.high)) - max(self.low, other.low)
        return in_recording >= least and min(self.last, other.last) - max(self.first, other.first) >= least


class Shelf:
    """Tracks by their place in the library, so that a jingle with a thousand airings is not a million comparisons."""

    def __init__(self, tracks: Iterable[Track] = ()) -> None:
        self._tracks: defaultdict[tuple[int, int], list[Track]] = defaultdict(list)
        for track in tracks:
            self.add(track)

    def add(self, track: Track) -> None:
        for place in _places(track):
            self._tracks[place].append(track)

    def near(self, track: Track) -> set[Track]:
        """Those that may share seconds of the recording with `track`."""
        return {other for place in _places(track) for other in self._tracks[place]}


def _places(track: Track) -> Iterator[tuple[int, int]]:
    for place in range(int(track.low // _SHELF_SECONDS), int(track.high // _SHELF_SECONDS) + 1):
        yield track.recording, place
