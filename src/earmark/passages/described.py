"""The events that fit a description: every vector of the encoder is compared, and the best grow into events."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, Floats, Integers, read_only, unit
from earmark.compiled import kernel
from earmark.encoders import ENCODER
from earmark.encoders.descriptions import Description
from earmark.encoders.space import row_weights
from earmark.encoders.stored import vectors_of
from earmark.features.windows.inputs import WINDOW_STEPS
from earmark.features.windows.stored import at_steps, embeddings, weights_of
from earmark.passages.candidates import Span, step_offsets
from earmark.passages.cascade import Passage
from earmark.passages.events import EventFinder
from earmark.passages.proposals import window_spans
from earmark.perception.distances import embedding_distances
from earmark.perception.example_vectors import ExampleVectors, rivalry
from earmark.storage.parts import Part

_SPARE_EVENTS = 100  # beyond those that are asked for: a window foretells its event's score only roughly
_MOST_SEEDS = 60_000  # in a part: many may lie in one long event
_REACH_STEPS = 75  # of a long event, the 3 s to either side of its seed are scored
_RELATED = np.float32(0.7)  # the `embedding` distance from which a counter-example no longer counts against an event


@dataclass(frozen=True)
class DescribedSearch:
    """`marked` are the built-in embeddings of results that were found right or wrong. Either side may be empty."""

    parts: Sequence[Part]
    description: Description
    hop_windows: int
    marked: ExampleVectors
    taken: Sequence[Span]

    def run(self, top: int, alike: Sequence[Passage] = ()) -> list[Passage]:
        """The best passages, and one more than `top` if there are. `alike` are those that examples have found."""
        parts = (part.having(ENCODER, "windows") for part in self.parts)
        found = [one for part in parts if part.wanted.any() for one in self._in_part(part, top + _SPARE_EVENTS)]
        found += [passage._replace(clip_start=0, clip_stop=0) for passage in alike]
        best, spans = list[Passage](), defaultdict[int, list[Span]](list)
        for passage in sorted(found, key=lambda passage: -passage.score):
            recording, start, stop = passage.span
            if len(best) <= top and not any(one.start < stop and start < one.stop for one in spans[recording]):
                best.append(passage)
                spans[recording].append(passage.span)
        return best

    def _in_part(self, part: Part, count: int) -> list[Passage]:
        windows, encoded, lengths = part.tables["windows"], part.tables[ENCODER], np.diff(step_offsets(part.tables))
        finder, (spans, here) = EventFinder(windows), window_spans(part, np.array(self.taken, np.int64).reshape(-1, 3))
        finder.around(spans[here], np.zeros(here.sum(), np.int64))
        events = finder.from_seeds(self._seeds(part), min(count, len(windows.rows)))
        slots = windows.offsets.searchsorted(events[:, 0] // WINDOW_STEPS, "right") - 1
        events, passages = events - windows.offsets[slots, None] * WINDOW_STEPS, []
        for slot, (start, stop, seed) in zip(slots.tolist(), events[:, :3].tolist(), strict=True):
            stop = min(stop, int(lengths[slot]))
            if len(steps := np.arange(max(start, seed - _REACH_STEPS), min(stop, seed + _REACH_STEPS))):
                codes, rows = at_steps(windows[slot], steps), encoded[slot]
                weights = row_weights(steps // WINDOW_STEPS, weights_of(codes), self.hop_windows, len(rows))
                heard = np.flatnonzero(weights)
                score = self.description.scores(unit(weights[heard] @ vectors_of(rows[heard]))[None])[0]
                score = 1 + (score - 1) / self._rivalry(embeddings(codes, np.zeros(1, np.int64))[0])
                passages.append(Passage(Span(int(part.ids[slot]), start, stop), 0, 0, float(score)))
        return passages

    def _seeds(self, part: Part) -> Integers:
        """The loudest built-in window of each of the encoder's hops, those that fit best first."""
        windows, encoded = part.tables["windows"], part.tables[ENCODER]
        slots = np.repeat(np.arange(len(encoded)), np.diff(encoded.offsets))
        rows = np.flatnonzero(part.wanted[slots])
        fits = np.empty(len(rows), np.float32)
        _cosines(read_only(encoded.rows), rows, self.description.direction, fits)
        rows = rows[np.argsort(-fits)[:_MOST_SEEDS]]
        slots = slots[rows]
        firsts = windows.offsets[slots] + (rows - encoded.offsets[slots]) * self.hop_windows
        hops = np.minimum(firsts[:, None] + np.arange(self.hop_windows), windows.offsets[slots + 1, None] - 1)
        loudest = weights_of(windows.rows.take(hops.ravel(), axis=0)).reshape(hops.shape).argmax(axis=1)
        return np.asarray(hops[np.arange(len(hops)), loudest])

    def _rivalry(self, embedding: Floats) -> float:
        like, unlike = (
            embedding_distances(side @ embedding).min(initial=_RELATED)
            for side in (self.marked.like, self.marked.unlike)
        )
        return float(rivalry(like, unlike))


@kernel
def _cosines(table: Array, rows: Integers, direction: Floats, cosines: Floats) -> None:
    """Of `direction` with `stored.vectors_of` those rows."""
    for number in range(len(rows)):
        row, product, squares = table[rows[number]], np.float32(0), np.float32(1e-12)
        for k in range(min(len(row), len(direction))):
            value = np.float32(row[k]) * abs(np.float32(row[k]))
            product, squares = product + value * direction[k], squares + value * value
        cosines[number] = product / np.sqrt(squares)
