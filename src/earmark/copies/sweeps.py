"""Which hypotheses are tried, how much work each gets, and how much evidence each then needs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Floats
from earmark.copies.evidence import EVIDENCE, FIRST, LAST, SUPPORT, Witnesses
from earmark.copies.index import TICK_SECONDS, Index
from earmark.copies.landmarks import Landmarks
from earmark.copies.peaks import Peaks
from earmark.copies.short import compare_frames
from earmark.copies.votes import OFFSET, PITCH, TEMPO, Sweep, candidates
from earmark.features.blocks import HOP_SECONDS
from earmark.storage.parts import Part

_CHANGE = math.log(1.12)
SWEEPS = (
    Sweep(pitch=0.0, tempo=0.0, linked=False, landmarks=4000, votes=80_000, candidates=50),
    Sweep(pitch=_CHANGE, tempo=0.0, linked=True, landmarks=1200, votes=70_000, candidates=40),
    Sweep(pitch=_CHANGE, tempo=_CHANGE, linked=False, landmarks=700, votes=45_000, candidates=16),
)
"""Unchanged; faster or slower like a tape; tempo and pitch each on its own. The work is that for `_USUAL_SECONDS`."""

FALSE_MATCHES = 1e-3
"""The bound on the expected number of chance matches for one sweep of one window, in a library of any size.

It is loose: most lines are never drawn, and few that pass do so by exactly the threshold."""

# A short clip may have one vote to its name, from peaks that the cut has moved. It is quick to compare.
_SHORT_CANDIDATES, _SHORT_LEEWAY = 500, 4.0
_USUAL_SECONDS = 20_000
# Votes and candidates grow as this power of the library's length, so 1,000 hours take 15 times the work of 5.5. They
# are shared among the parts, and so are look-ups, by powers under 1: a small part gets more than its due.
_GROWTH, _VOTES_SHARING, _LOOK_UPS_SHARING = 0.52, 0.9, 0.3
_LEAST_SHARE = 0.04
_FEW_PARTS, _WORTHY_SECONDS = 4, 4.0
_DISTINCT_SECONDS, _DISTINCT_PITCH = 0.01, 0.003  # lines closer than this are one hypothesis
_LEAST_CHANGES = 50  # the same voice or instrument comes at the same pitch, so no change is charged as this many


class Window:
    """Some seconds of a clip."""

    def __init__(self, peaks: Peaks, start: float, end: float, cepstra: Floats) -> None:
        self.peaks, self.start, self.end, self.cepstra = peaks, start, end, cepstra
        self._witnesses = Witnesses(peaks, start, end)

    def pieces(
        self, part: Part, slots: Array, lines: Array, spans: Array | None = None, *, free: bool = False
    ) -> Array:
        """What each line finds here, or in its span if that is narrower."""
        spans = np.full((len(lines), 2), (self.start, self.end)) if spans is None else spans.clip(self.start, self.end)
        return self._witnesses.weigh(part.tables["peaks"], slots, lines, spans, free=free)

    def short_pieces(self, part: Part, slots: Array, lines: Array) -> Array:
        """As `pieces`, for a short clip that is unchanged: the evidence of its frames is added to that of its peaks."""
        frames, pieces = part.tables["frames"], self.pieces(part, slots, lines)
        offsets, evidence = compare_frames(self.cepstra, frames, slots, lines[:, OFFSET])
        alike = np.flatnonzero(evidence)
        offsets, slots = offsets[alike], slots[alike]
        seconds = (frames.offsets[slots + 1] - frames.offsets[slots]) * HOP_SECONDS
        pieces[alike, OFFSET], pieces[alike, TEMPO], pieces[alike, PITCH] = offsets, 1, 1
        pieces[alike, FIRST], pieces[alike, LAST] = np.maximum(-offsets, 0), np.minimum(seconds - offsets, self.end)
        pieces[alike, EVIDENCE] = pieces[alike, SUPPORT] = evidence[alike] + np.maximum(pieces[alike, EVIDENCE], 0)
        return pieces


def threshold(sweep: Sweep, library_seconds: float, window_seconds: float) -> float:
    """The evidence that chance reaches `FALSE_MATCHES` times at most, over all the lines that a sweep could find."""
    places = max(library_seconds, _USUAL_SECONDS) / _DISTINCT_SECONDS  # a small library may be full of like sounds
    changes = (1 + 2 * sweep.pitch / _DISTINCT_PITCH) * (1 + sweep.tempo * window_seconds / _DISTINCT_SECONDS)
    return math.log(places * max(changes, _LEAST_CHANGES) / FALSE_MATCHES)


class Found(NamedTuple):
    """A piece of a copy, and the threshold that it passed."""

    part: Part
    slot: int
    piece: list[float]
    threshold: float


def sweep_window(window: Window, parts: Sequence[Part]) -> Iterator[Found]:
    """Each line that has the evidence it needs. Some are found more than once."""
    if len(window.peaks) < 2 or not parts:
        return
    indexes = sorted(map(Index, parts), key=lambda index: -index.ticks)
    total, every = sum(index.ticks for index in indexes) * TICK_SECONDS, Landmarks.of(window.peaks)
    for sweep in SWEEPS:
        needed = threshold(sweep, total, window.end - window.start)
        short = len(window.cepstra) > 0 and sweep.pitch == 0
        usual = replace(sweep, candidates=_SHORT_CANDIDATES) if short else sweep
        if sweep.pitch > 0:  # a changed copy of a second or two has too little evidence to be worth the full work
            usual = replace(sweep, votes=round(sweep.votes * min((window.end - window.start) / _WORTHY_SECONDS, 1)))
        landmarks = Landmarks.of(window.peaks, _SHORT_LEEWAY) if short else every
        if len(indexes) > _FEW_PARTS:  # what is too common in the largest part is not looked up in the others
            votes = _scaled(usual, indexes[0], total).votes
            landmarks = landmarks.select(sweep.probes(landmarks, indexes[0]).affordable(1.2 * votes))
        weigh = window.short_pieces if short else partial(window.pieces, free=sweep.pitch > 0)
        for index in indexes:
            for slots, lines in candidates(landmarks, index, _scaled(usual, index, total)):
                pieces = weigh(index.part, slots, lines)
                passed = np.flatnonzero(pieces[:, EVIDENCE] > needed)
                for slot, piece in zip(slots[passed].tolist(), pieces[passed].tolist(), strict=True):
                    yield Found(index.part, slot, piece, needed)
                if len(passed) == 0 or passed[-1] < len(slots) // 2:  # the copies have run out
                    break


def _scaled(sweep: Sweep, index: Index, library_seconds: float) -> Sweep:
    """The work that one part gets."""
    share = index.ticks * TICK_SECONDS / library_seconds
    work = max(max(library_seconds / _USUAL_SECONDS, 1) ** _GROWTH * share**_VOTES_SHARING, 2 * _LEAST_SHARE)
    return replace(
        sweep,
        landmarks=round(sweep.landmarks * max(share, _LEAST_SHARE) ** _LOOK_UPS_SHARING),
        votes=round(sweep.votes * work),
        candidates=round(sweep.candidates * work) + 2,
    )
