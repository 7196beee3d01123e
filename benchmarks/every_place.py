"""A search with no index, to measure the indexes against. Stages 2 and 3 and the scores are the product's own.

For a word, a plain subsequence DTW over every step of the library takes the place of stage 0. For an event, every
window is compared. Many times as many candidates as usual go on from there.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numba
import numpy as np

from earmark import Cascade
from earmark.arrays import Array, Floats, read_only
from earmark.clips import read_sound
from earmark.features.stretches import Stretches
from earmark.features.voice import voice_vectors
from earmark.features.windows.stored import FULL_SCALE
from earmark.passages import window_index
from earmark.passages.alignment import Aligner
from earmark.passages.candidates import in_slots, step_offsets
from earmark.passages.cascade import Search
from earmark.passages.window_index import WindowShelf
from earmark.perception.distances import embedding_distances
from earmark.perception.speech import is_speech
from earmark.storage.parts import Part

WORDS, EVENTS = Cascade(candidates=50_000, finalists=5000), Cascade(candidates=2000, finalists=500)
_WINDOWS = 10_000  # of each part: more than enough for those events
_CHUNK_STEPS, _CELL_STEPS = 4096, 8  # each cell of steps gives at most one place


def best_ends(parts: Sequence[Part], clips: Sequence[Floats], count: int) -> list[Array]:
    """For each clip, the (part, step) of the `count` places where its best alignments end."""
    rows, offsets = np.vstack(clips), np.cumsum([0, *map(len, clips)])
    lead, best = 2 * max(map(len, clips)), [np.zeros((0, 3))] * len(clips)
    for number, part in enumerate(parts):
        codes = part.tables["voice"].rows
        costs = np.full((len(clips), -(-len(codes) // _CELL_STEPS)), np.inf, np.float32)
        ends = np.zeros(costs.shape, np.uint8)
        for begin in range(0, len(codes), _CHUNK_STEPS):
            first, cell = max(begin - lead, 0), begin // _CELL_STEPS
            steps = voice_vectors(codes[first : begin + _CHUNK_STEPS])
            _align(rows, offsets, np.ascontiguousarray(steps.T), begin - first, costs[:, cell:], ends[:, cell:])
        for clip, own in enumerate(costs):
            cells = np.flatnonzero(own <= (best[clip][:, 0].max() if len(best[clip]) == count else np.inf))
            found = np.column_stack([own[cells], np.full(len(cells), number), cells * _CELL_STEPS + ends[clip, cells]])
            found = np.vstack([best[clip], found])
            best[clip] = found[np.argpartition(found[:, 0], min(count, len(found)) - 1)[:count]]
    return [np.unique(found[:, 1:].astype(np.int64), axis=0) for found in best]


def _align(rows: Floats, offsets: Array, columns: Floats, lead: int, costs: Floats, ends: Array) -> None:
    for clip in range(len(offsets) - 1):
        _warp(rows[offsets[clip] : offsets[clip + 1]] @ columns, lead, costs[clip], ends[clip])


@numba.njit(fastmath=True, nogil=True)
def _warp(cosines: Floats, lead: int, costs: Floats, ends: Array) -> None:
    """Each step of the clip moves on by 0, 1 or 2 steps of the recording, so a row depends only on the one above."""
    above, here = np.zeros(cosines.shape[1] + 2, np.float32), np.zeros(cosines.shape[1] + 2, np.float32)
    for row in cosines:
        for j in range(len(row)):
            cost, skipping, moving, staying = np.float32(1) - row[j], above[j], above[j + 1], above[j + 2]
            warped = (skipping if skipping < staying else staying) + np.float32(0.25) * cost
            here[j + 2] = cost + (moving if moving < warped else warped)
        here[:2] = 1e9
        above, here = here, above
    totals = above[lead + 2 :]
    for cell in range(len(totals) // _CELL_STEPS):
        least, end = np.float32(1e9), 0
        for j in range(_CELL_STEPS):
            total = totals[cell * _CELL_STEPS + j]
            least, end = (total, j) if total < least else (least, end)
        costs[cell], ends[cell] = least, end


def nearest_windows(shelves: Sequence[WindowShelf], vectors: Floats, most_units: int) -> Iterator[tuple[Array, int]]:
    """In the place of the window index: each part's nearest windows, out of all of them."""
    for table, _, wanted, handicaps in shelves:
        likeness = np.empty(len(table.rows), np.float32)
        window_index._compare(read_only(table.rows), np.arange(len(likeness)), 1, vectors, likeness)
        distances = embedding_distances(likeness / np.float32(FULL_SCALE))
        distances += np.repeat(np.where(wanted, handicaps, np.inf).astype(np.float32), np.diff(table.offsets))
        yield np.flatnonzero(distances < np.partition(distances, rank := min(_WINDOWS, len(distances) - 1))[rank]), 1


@contextmanager
def searching(parts: Sequence[Part], clips: Sequence[Path]) -> Iterator[None]:
    """Within this, a search of those parts for one of these clips sees every place."""
    words = [sound.tables["voice"] for clip in clips if is_speech(sound := read_sound(clip).features)]
    found = best_ends(parts, list(map(voice_vectors, words)), WORDS.candidates) if words else []
    places = {word.tobytes(): ends for word, ends in zip(words, found, strict=True)}

    @dataclass(frozen=True)
    class WordAligner(Aligner):
        def windows(self) -> Array:
            if (ends := places.get((word := self.clip.tables["voice"]).tobytes())) is None:
                (ends,) = best_ends(parts, [voice_vectors(word)], WORDS.candidates)
            found = []
            for number, part in enumerate(parts):
                steps = ends[ends[:, 0] == number, 1]
                slots = step_offsets(part.tables).searchsorted(steps, "right") - 1
                placed = in_slots(parts, number, slots, len(word))
                placed["start"], placed["stop"] = np.maximum(steps + 1 - len(word), placed["origin"]), steps + 1
                found.append(placed[part.wanted[slots]])
            return np.concatenate(found)

    @dataclass(frozen=True)
    class EveryPlaceSearch(Search):
        def aligner(self, clip: Stretches) -> Aligner:
            usual = super().aligner(clip)
            return WordAligner(**vars(usual) | {"cascade": WORDS}) if self.model.rough == "voice" else usual

        def _with_events(self, *given: object) -> Array:
            return Search._with_events(replace(self, cascade=EVENTS), *given)

    with (
        patch("earmark.library.search.Search", EveryPlaceSearch),
        patch.object(window_index, "_shortlists", nearest_windows),
    ):
        yield
