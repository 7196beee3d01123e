"""Search one window of a clip: the sweeps that are run, the budget of each, and its detection threshold."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Floats
from earmark.copies.envelopes import NO_ENVELOPES, envelope_evidence
from earmark.copies.evidence import EVIDENCE, FIRST, LAST, SUPPORT, PeakGrid
from earmark.copies.index import TICK_SECONDS, Index
from earmark.copies.landmarks import Landmarks
from earmark.copies.peaks import Peaks
from earmark.copies.short import compare_frames
from earmark.copies.votes import OFFSET, PITCH, TEMPO, Sweep, candidates
from earmark.cores import cached_property, pipelined, search_threads
from earmark.features.blocks import HOP_SECONDS
from earmark.storage.parts import Part

_CHANGE = math.log(1.12)  # two semitones
_WIDE_TEMPO, _WIDE_PITCH = math.log(1.34), math.log(1.27)  # just over 0.75 to 1.33 times, and four semitones

# The budgets are empirical, and are the least that any library gets. A wider sweep finds more entries for each landmark
# and is needed less often, so it gets fewer landmarks and candidates.
UNCHANGED = Sweep(pitch=0.0, tempo=0.0, linked=False, landmarks=4000, votes=80_000, candidates=50, always=32)
"""It always reads its best landmarks, as a jingle that is in thousands of recordings has only common keys."""
INDEPENDENT = Sweep(pitch=_CHANGE, tempo=_CHANGE, linked=False, landmarks=700, votes=45_000, candidates=16)
"""Tempo and pitch changed independently."""
RESAMPLED = Sweep(pitch=_CHANGE, tempo=0.0, linked=True, landmarks=1200, votes=70_000, candidates=40)
"""Both changed together, like a tape."""
_DEEP_RESAMPLED = replace(RESAMPLED, landmarks=2500, votes=120_000, candidates=150, borderline=True)
"""In place of that, where nothing has been found yet: a closer look for a faint copy."""

_WIDE = (
    Sweep(pitch=_WIDE_TEMPO, tempo=0.0, linked=True, landmarks=150, votes=10_000, candidates=4),
    Sweep(pitch=_WIDE_PITCH, tempo=_WIDE_TEMPO, linked=False, landmarks=100, votes=6_000, candidates=0),
)
"""A quick look at the whole range of changes. It finds only clean copies."""
_DEEP_WIDE = (
    Sweep(pitch=_WIDE_TEMPO, tempo=0.0, linked=True, landmarks=1200, votes=100_000, candidates=40, borderline=True),
    Sweep(pitch=0.0, tempo=_WIDE_TEMPO, linked=False, landmarks=700, votes=15_000, candidates=4),
    Sweep(pitch=_WIDE_PITCH, tempo=0.0, linked=False, landmarks=700, votes=40_000, candidates=16),
    Sweep(pitch=_WIDE_PITCH, tempo=_WIDE_TEMPO, linked=False, landmarks=400, votes=30_000, candidates=4),
)
"""In place of that, where nothing has been found yet: the whole range of speed, of tempo, of pitch, and of both."""

FALSE_MATCHES = 1e-3
"""The bound on the expected number of false matches in one sweep of one window, in a library of any size.

It is a union (Bonferroni) bound, and loose: most lines are never candidates, and Markov's inequality is not tight."""

# Lines that differ by less than a peak's error match the same peaks, so they count as one hypothesis.
_DISTINCT_SECONDS, _DISTINCT_PITCH = 0.01, 0.003
# The null model underrates how alike real sounds can be, and two empirical safeguards make up for that. Other notes of
# the same voice or instrument come at the same pitch and tempo, so the unchanged line counts as this many hypotheses.
_LEAST_CHANGES = 50
# And no line is accepted at a higher p-value than this, which is 25.3 nats. The union bound alone would relax the
# threshold in a small library, but a small library may be full of near misses, such as the hits of one drum kit.
_LARGEST_P_VALUE = 1e-11

# Posting lists grow in proportion to the library. The budget grows as about its square root, which trades the faintest
# copies for speed: a library 100 times as long takes 11 times the work.
_BUDGET_EXPONENT = 0.52
# A part gets its share of the library to these powers. They are under 1 because a copy needs as many true votes to
# be found in a small part as in a large one. Those come from the landmarks looked up, so their number shrinks least.
_VOTES_EXPONENT, _LOOK_UPS_EXPONENT = 0.9, 0.3
_LEAST_SHARE = 0.04  # a floor under those shares, so that the few recordings of a new part can still be found
# With more parts than this, look-ups are worth saving: landmarks that are too common in the largest part are dropped
# for all. The budget for that choice is a little larger, as the other parts' posting lists differ.
_FEW_PARTS, _PRUNING_MARGIN = 4, 1.2
# A changed copy of a second or two seldom has the evidence to pass, so a shorter window gets fewer votes in proportion.
_FULL_BUDGET_SECONDS = 4.0
# A short clip may have only one true vote, from peaks that the cut has displaced. So its look-ups are wider and many
# more candidates are verified, which is cheap for so few frames.
_SHORT_CANDIDATES, _SHORT_TOLERANCE = 500, 4.0
# Envelopes may make up for this much evidence, so the peaks must still give most of it. An unchanged line gets no such
# help, because the same voice or instrument recurs at its own pitch, and with much the same envelopes.
_BORDERLINE_NATS, _LEAST_RESAMPLING = 9.0, 0.005
# A budget that is meant for a few copies would lose some of thousands. So a sweep that finds this many places is run
# again with that many times the votes, until it finds no more.
_CROWD, _CROWD_GROWTH = 40, 4
_PLACE_SECONDS = 0.5  # detections that are closer than this in a recording are one place
_APART_SECONDS = 30  # places that are closer count once towards a crowd, or every looped track would be one


class Window:
    """The peaks of a clip from second `start` to second `end`. `cepstra` is empty unless the whole clip is short."""

    def __init__(
        self, peaks: Peaks, start: float, end: float, cepstra: Floats, envelopes: Floats = NO_ENVELOPES
    ) -> None:
        self.peaks, self.start, self.end, self.cepstra = peaks, start, end, cepstra
        self._envelopes = envelopes

    @cached_property
    def _grid(self) -> PeakGrid:
        """Made at its first use, so that a window is small to send to another process."""
        return PeakGrid(self.peaks, self.start, self.end)

    def segments(
        self, part: Part, slots: Array, lines: Array, spans: Array | None = None, *, free: bool = False
    ) -> Array:
        """The best segment of each line in this window, or in the part of it that the line's span covers."""
        spans = np.full((len(lines), 2), (self.start, self.end)) if spans is None else spans.clip(self.start, self.end)
        return self._grid.verify(part.tables["peaks"], slots, lines, spans, free=free)

    def add_envelope_evidence(self, part: Part, slots: Array, segments: Array, needed: float) -> None:
        """Add to the evidence of each resampled segment that is just under `needed`."""
        short_by, change = needed - segments[:, EVIDENCE], np.abs(segments[:, [TEMPO, PITCH]] - 1).min(axis=1)
        for row in np.flatnonzero((short_by >= 0) & (short_by < _BORDERLINE_NATS) & (change > _LEAST_RESAMPLING)):
            frames = part.tables["frames"][slots[row]]
            segments[row, EVIDENCE] += envelope_evidence(self._envelopes, self.start, frames, segments[row])

    def short_segments(self, part: Part, slots: Array, lines: Array) -> Array:
        """As `segments`, for a short and unchanged clip. The evidence of its MFCC is added to that of its peaks."""
        frames, segments = part.tables["frames"], self.segments(part, slots, lines)
        offsets, evidence = compare_frames(self.cepstra, frames, slots, lines[:, OFFSET])
        alike = np.flatnonzero(evidence)
        offsets, slots = offsets[alike], slots[alike]
        seconds = (frames.offsets[slots + 1] - frames.offsets[slots]) * HOP_SECONDS
        segments[alike, OFFSET], segments[alike, TEMPO], segments[alike, PITCH] = offsets, 1, 1
        segments[alike, FIRST], segments[alike, LAST] = np.maximum(-offsets, 0), np.minimum(seconds - offsets, self.end)
        segments[alike, EVIDENCE] = segments[alike, SUPPORT] = evidence[alike] + np.maximum(
            segments[alike, EVIDENCE], 0
        )
        return segments


def threshold(sweep: Sweep, library_seconds: float, window_seconds: float) -> float:
    """The evidence in nats that a line needs, corrected for the number of lines that the sweep could have found."""
    changes = (1 + 2 * sweep.pitch / _DISTINCT_PITCH) * (1 + sweep.tempo * window_seconds / _DISTINCT_SECONDS)
    return math.log(_relative_size(library_seconds) * max(changes / _LEAST_CHANGES, 1) / _LARGEST_P_VALUE)


def _relative_size(library_seconds: float) -> float:
    """A library's size against the largest in which `_LARGEST_P_VALUE` still keeps to `FALSE_MATCHES`, and at least 1.

    All libraries up to that size are searched alike. Beyond it, the threshold and the budget both grow.
    """
    hypotheses = library_seconds / _DISTINCT_SECONDS * _LEAST_CHANGES
    return max(hypotheses * _LARGEST_P_VALUE / FALSE_MATCHES, 1)


class Detection(NamedTuple):
    """A segment that passed its threshold, and where it is in the library."""

    part: Part
    slot: int
    segment: list[float]
    threshold: float


def sweep_window(window: Window, parts: Sequence[Part], *, deep: bool = True) -> list[Detection]:
    """Each line that passes its threshold. One copy may be detected several times.

    With `deep`, the later sweeps look more closely for as long as nothing has been found.
    """
    if len(window.peaks) < 2 or not parts:
        return []
    indexes, landmarks = sorted(map(Index, parts), key=lambda index: -index.ticks), Landmarks.of(window.peaks)
    found = [one for sweep in (UNCHANGED, INDEPENDENT) for one in _exhaust(sweep, window, landmarks, indexes)]
    if len(window.cepstra):  # a short clip has too few peaks to pass a wider sweep's threshold
        return found + _exhaust(RESAMPLED, window, landmarks, indexes)
    found += _exhaust(_DEEP_RESAMPLED if deep and not found else RESAMPLED, window, landmarks, indexes)
    for sweep in _DEEP_WIDE if deep and not found else _WIDE:
        found += _exhaust(sweep, window, landmarks, indexes)
    return found


def _exhaust(sweep: Sweep, window: Window, landmarks: Landmarks, indexes: Sequence[Index]) -> list[Detection]:
    """Run a sweep, with a growing budget for as long as it finds a crowd of new places."""
    places: dict[tuple[int, int], list[Detection]] = {}
    while True:
        fresh = defaultdict(list)
        for one in _sweep(sweep, window, landmarks, indexes):
            middle = one.segment[OFFSET] + one.segment[TEMPO] * landmarks.middle
            if (place := (int(one.part.ids[one.slot]), round(middle / _PLACE_SECONDS))) not in places:
                fresh[place].append(one)
        places |= fresh
        crowd = {(recording, step * _PLACE_SECONDS // _APART_SECONDS) for recording, step in places}
        if len(crowd) < _CROWD or not fresh:
            return [one for detections in places.values() for one in detections]
        sweep = replace(sweep, votes=sweep.votes * _CROWD_GROWTH, candidates=max(sweep.candidates, len(places)))


def _sweep(sweep: Sweep, window: Window, landmarks: Landmarks, indexes: Sequence[Index]) -> Iterator[Detection]:
    """Run one sweep over all `indexes`, of which the largest comes first."""
    total, seconds = sum(index.ticks for index in indexes) * TICK_SECONDS, window.end - window.start
    needed, verify = threshold(sweep, total, seconds), partial(window.segments, free=sweep.changes)
    if sweep.changes:
        sweep = replace(sweep, votes=round(sweep.votes * min(seconds / _FULL_BUDGET_SECONDS, 1)))
    elif len(window.cepstra):
        sweep = replace(sweep, candidates=max(sweep.candidates, _SHORT_CANDIDATES))
        landmarks, verify = Landmarks.of(window.peaks, _SHORT_TOLERANCE), partial(window.short_segments)
    if len(indexes) > _FEW_PARTS:
        votes = _PRUNING_MARGIN * _part_budget(sweep, indexes[0], total).votes
        chosen = sweep.probes(landmarks, indexes[0]).within_budget(votes, sweep.always)
        landmarks = landmarks.select(np.flatnonzero(chosen))

    def sweep_part(index: Index) -> list[Detection]:
        found = []
        for slots, lines in candidates(landmarks, index, _part_budget(sweep, index, total)):
            segments = verify(index.part, slots, lines)
            if sweep.borderline:
                window.add_envelope_evidence(index.part, slots, segments, needed)
            (passed,) = (segments[:, EVIDENCE] > needed).nonzero()
            for row in passed.tolist():
                found.append(Detection(index.part, int(slots[row]), segments[row].tolist(), needed))
            # Candidates come best first. If none in the later half passed, the next is not worth verifying.
            if len(passed) == 0 or passed[-1] < len(slots) // 2:
                break
        return found

    for found in pipelined(sweep_part, indexes, search_threads(total / 3600)):
        yield from found


def _part_budget(sweep: Sweep, index: Index, library_seconds: float) -> Sweep:
    """The sweep with the budget that one part of the library gets."""
    share = index.ticks * TICK_SECONDS / library_seconds
    work = max(_relative_size(library_seconds) ** _BUDGET_EXPONENT * share**_VOTES_EXPONENT, 2 * _LEAST_SHARE)
    return replace(
        sweep,
        landmarks=round(sweep.landmarks * max(share, _LEAST_SHARE) ** _LOOK_UPS_EXPONENT),
        votes=round(sweep.votes * work),
        candidates=round(sweep.candidates * work) + 2,
    )
