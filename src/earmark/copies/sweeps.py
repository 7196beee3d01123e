"""Which hypotheses are tried, how much work each gets, and how much evidence each then needs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from earmark.arrays import Array, Floats
from earmark.copies.evidence import EVIDENCE, FIRST, LAST, SUPPORT, Witnesses
from earmark.copies.index import TICK_SECONDS, Index
from earmark.copies.landmarks import Landmarks
from earmark.copies.peaks import Peaks
from earmark.copies.short import compare_frames
from earmark.copies.voting import OFFSET, Sweep, candidates
from earmark.features.blocks import HOP_SECONDS
from earmark.storage.parts import Part

_CHANGE = math.log(1.12)
SEARCH = (
    Sweep(pitch=0.0, tempo=0.0, linked=False, landmarks=4000, votes=80_000, candidates=50),
    Sweep(pitch=_CHANGE, tempo=0.0, linked=True, landmarks=1200, votes=70_000, candidates=40),
    Sweep(pitch=_CHANGE, tempo=_CHANGE, linked=False, landmarks=700, votes=20_000, candidates=16),
)
"""Unchanged; faster or slower like a tape; tempo and pitch each on its own. The work is that for `_USUAL_SECONDS`."""

FALSE_MATCHES = 2e-5
"""The bound on the expected number of chance matches for one sweep of one window, in a library of any size."""

# A short clip may have one vote to its name, from peaks that the cut has moved. It is quick to compare.
_SHORT_CANDIDATES, _SHORT_LEEWAY = 500, 4.0
_FEW_PARTS = 4
_USUAL_SECONDS = 20_000
_DISTINCT_SECONDS, _DISTINCT_PITCH = 0.01, 0.003  # lines closer than this are one hypothesis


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
        offsets, seconds = (
            offsets[alike],
            np.diff(frames.offsets[[slots[alike], slots[alike] + 1]], axis=0)[0] * HOP_SECONDS,
        )
        pieces[alike, :3] = np.column_stack([offsets, np.ones((len(alike), 2))])
        pieces[alike, FIRST], pieces[alike, LAST] = np.maximum(-offsets, 0), np.minimum(seconds - offsets, self.end)
        pieces[alike, EVIDENCE] = pieces[alike, SUPPORT] = evidence[alike] + np.maximum(pieces[alike, EVIDENCE], 0)
        return pieces


def threshold(sweep: Sweep, library_seconds: float, window_seconds: float) -> float:
    """The evidence that chance reaches `FALSE_MATCHES` times at most, over all the lines that a sweep could find."""
    lines = max(library_seconds, _USUAL_SECONDS) / _DISTINCT_SECONDS  # a small library may be full of like sounds
    lines *= 1 + 2 * sweep.pitch / _DISTINCT_PITCH
    lines *= 1 + sweep.tempo * window_seconds / _DISTINCT_SECONDS
    return math.log(lines / FALSE_MATCHES)


def sweep_window(
    window: Window, parts: Sequence[Part], sweeps: Sequence[Sweep]
) -> Iterator[tuple[Part, int, list[float], float]]:
    """The part, slot, piece and threshold of each line that has the evidence it needs. Some are found repeatedly."""
    if len(window.peaks) < 2 or not parts:
        return
    indexes = sorted(map(Index, parts), key=lambda index: -index.ticks)
    total, every = sum(index.ticks for index in indexes) * TICK_SECONDS, Landmarks.of(window.peaks)
    for sweep in sweeps:
        needed = threshold(sweep, total, window.end - window.start)
        short = len(window.cepstra) > 0 and sweep.pitch == 0
        efforts = [_scaled(sweep, index.ticks * TICK_SECONDS, total, short) for index in indexes]
        landmarks = Landmarks.of(window.peaks, _SHORT_LEEWAY) if short else every
        if len(indexes) > _FEW_PARTS:  # what is too common in the largest part is not looked up in the others
            landmarks = landmarks.select(sweep.probes(landmarks, indexes[0]).affordable(1.2 * efforts[0].votes))
        for index, effort in zip(indexes, efforts, strict=True):
            part = index.part
            for slots, lines in candidates(landmarks, index, effort):
                if short:
                    pieces = window.short_pieces(part, slots, lines)
                else:
                    pieces = window.pieces(part, slots, lines, free=sweep.pitch > 0)
                passed = np.flatnonzero(pieces[:, EVIDENCE] > needed)
                for slot, piece in zip(slots[passed].tolist(), pieces[passed].tolist(), strict=True):
                    yield part, slot, piece, needed
                if len(passed) == 0 or passed[-1] < len(slots) // 2:
                    break


def _scaled(sweep: Sweep, seconds: float, total: float, short: bool) -> Sweep:
    """One part's share. Work grows more slowly than the library, and a small part gets more than its due."""
    share = max(total / _USUAL_SECONDS, 1) ** 0.55 * (seconds / total) ** 0.9
    return replace(
        sweep,
        landmarks=round(sweep.landmarks * max(seconds / total, 0.04) ** 0.3),
        votes=round(sweep.votes * max(share, 0.1)),
        candidates=round((_SHORT_CANDIDATES if short else sweep.candidates) * max(share, 0.1)) + 2,
    )
