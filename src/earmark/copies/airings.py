"""From the copies in a programme to its airings: each stretch goes to the one spot that explains it best.

Versions of an advert share their music and most of their words, so several match wherever one airs. Copies that
overlap in the programme compete, and the one with the most matched peaks, less its missing ones, wins. A winner that
lacks much of its sound is no airing: that is the music alone, or a version that the library does not have.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from earmark.arrays import Floats
from earmark.copies.scanner import Copy, Scanner, Windowing
from earmark.copies.stored import STORED_RANK

LIVE_LOG = Windowing(window_seconds=8.0, hop_seconds=2.0, patience=350)
"""For a stream. It is as patient as a search of a file, so that talking over a spot does not split its airing."""

# Empirical: the share of missing peaks is under 0.03 in an airing, under 0.1 when a sentence was changed, and over 0.25
# for the music without its words. Heavy noise and talk-over raise the first.
_MOST_MISSING = 0.2
_MOST_MISSING_RUN = 12  # peaks, or a third of a second of sound. A complete airing has runs of up to about 4.
# An airing is complete if its ends lack at most a second's peaks, as in a crossfade, and at most this share of them.
_MOST_CUT_PEAKS, _MOST_CUT_SHARE = STORED_RANK, 0.15
# Less than this is no airing unless it is half of the spot. Many spots share a logo or a few bars with other sound.
_SHORTEST_SECONDS = 3.0
_WHOLE_BONUS = 0.15  # a cut-down that airs whole beats the long version, which explains the same stretch in part
_CROSSFADE_SHARE = 0.5  # two airings may overlap by up to this share of the shorter one
_EDGE_SECONDS = 1.0  # how far the edges of two copies in a row may cross by error
_SPLICE_SECONDS = 3.0  # a logger or a stream may lose or repeat this much, and the airing is still one
# A copy that has lasted this long has been detected, unless it is very faint. A file can wait for the faint ones too.
_LIVE_DETECTION_SECONDS, _DETECTION_SECONDS = 3.0, 30.0
_REMEMBERED_SECONDS = 600  # of decided stretches: twice as far as a scanner can trace a copy back


def is_complete(copy: Copy) -> bool:
    """Whether the recording aired from its start to its end, with nothing left out or replaced."""
    return _reaches_both_ends(copy) and copy.hearing.worst_run <= _MOST_MISSING_RUN


def _reaches_both_ends(copy: Copy) -> bool:
    return copy.recording_peaks - copy.hearing.peaks <= min(_MOST_CUT_PEAKS, _MOST_CUT_SHARE * copy.recording_peaks)


class Arbiter:
    """Takes a programme's copies as they end, and gives its airings in order of time, in flat memory."""

    def __init__(self) -> None:
        self._waiting: list[Copy] = []
        self._won: list[Copy] = []  # held back while an earlier airing is undecided
        self._decided: list[Copy] = []

    def decide(self, copies: Iterable[Copy], settled: float = math.inf) -> list[Copy]:
        """The airings that are now certain, given that no copy is still to come that starts before second `settled`."""
        for copy in sorted(copies, key=lambda copy: copy.clip_start):
            self._add(copy)
        undecided: list[Copy] = []
        for copy in sorted(self._waiting, key=_merit, reverse=True):
            if any(_loses_to(copy, other) for other in self._decided):
                continue
            last_rival = copy.clip_end + (-_EDGE_SECONDS if _reaches_both_ends(copy) else _SPLICE_SECONDS)
            if last_rival > settled or any(_compete(copy, other) for other in undecided):
                undecided.append(copy)
            else:
                self._decided.append(copy)
                self._won += [copy] * _is_airing(copy)
        self._waiting = undecided
        horizon = min([settled, *(copy.clip_start for copy in undecided)])
        self._decided = [copy for copy in self._decided if copy.clip_end > horizon - _REMEMBERED_SECONDS]
        ready = sorted((copy for copy in self._won if copy.clip_start <= horizon), key=lambda copy: copy.clip_start)
        self._won = [copy for copy in self._won if copy.clip_start > horizon]
        return ready

    def _add(self, copy: Copy) -> None:
        for other in self._waiting:
            early, late = sorted((copy, other), key=lambda one: one.clip_start)
            if _resumes(early, late):
                self._waiting.remove(other)
                return self._add(_spliced(early, late))
        return self._waiting.append(copy)


def find_airings(scanner: Scanner, chunks: Iterable[Floats], frames: int, *, live: bool) -> Iterator[list[Copy]]:
    """Scan a programme in blocks of `frames`, and after each window yield the airings that have become certain."""
    arbiter, delay = Arbiter(), _LIVE_DETECTION_SECONDS if live else _DETECTION_SECONDS
    for copies, _ in scanner.scan(chunks, frames, live=live):
        yield arbiter.decide(copies, min(scanner.settled, scanner.scanned - delay))
    yield arbiter.decide([])


def _seconds(copy: Copy) -> float:
    return copy.clip_end - copy.clip_start


def _merit(copy: Copy) -> tuple[float, float, int]:
    """Higher for the better explanation of a stretch. Of two files with the same sound, the one indexed first wins."""
    explained = copy.hearing.matched - copy.hearing.missing * _is_airing(copy)
    return explained * (1 + _WHOLE_BONUS * copy.heard), copy.evidence, -copy.recording


def _is_airing(copy: Copy) -> bool:
    long_enough = _seconds(copy) >= _SHORTEST_SECONDS or 2 * copy.hearing.peaks >= copy.recording_peaks
    return long_enough and copy.hearing.missing_share <= _MOST_MISSING


def _compete(one: Copy, other: Copy) -> bool:
    overlap = min(one.clip_end, other.clip_end) - max(one.clip_start, other.clip_start)
    return overlap > _CROSSFADE_SHARE * min(_seconds(one), _seconds(other))


def _loses_to(copy: Copy, winner: Copy) -> bool:
    """A winner that is no airing still rules out fragments, such as the bars of its music that have no words."""
    return _compete(copy, winner) and (_is_airing(winner) or not is_complete(copy))


def _resumes(early: Copy, late: Copy) -> bool:
    """Whether `late` carries on where `early` stopped, in both the programme and the recording."""
    return (
        early.recording == late.recording
        and not (_reaches_both_ends(early) or _reaches_both_ends(late))
        and -_EDGE_SECONDS < late.clip_start - early.clip_end < _SPLICE_SECONDS
        and abs(late.start - early.end) < _SPLICE_SECONDS
        and early.start < late.start
        and early.end < late.end
        and early.clip_end < late.clip_end
    )


def _spliced(early: Copy, late: Copy) -> Copy:
    longer = max(early, late, key=_seconds)
    whole = replace(longer, start=early.start, clip_start=early.clip_start, end=late.end, clip_end=late.clip_end)
    return replace(whole, evidence=early.evidence + late.evidence, hearing=early.hearing + late.hearing)
