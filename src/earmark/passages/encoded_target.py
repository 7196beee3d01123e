"""An encoder's part in the search for events: more seeds, a second distance, and the order of the finalists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, Floats, Integers, ranges, unit
from earmark.encoders import ENCODER
from earmark.encoders.joining import in_order_of, joined_distances, joined_vectors
from earmark.expansion import augmented, neighbour_count
from earmark.features.windows.stored import DIMENSIONS, embeddings
from earmark.passages.candidates import WindowRows, step_offsets
from earmark.passages.encoded_index import encoded_windows
from earmark.passages.window_index import WindowShelf, seeds
from earmark.perception.example_vectors import ExampleVectors
from earmark.storage.parts import Part

POOL = 200
"""The finalists that are ordered together. Fewer lack their own neighbours, so there are as many whatever is asked."""
_NEIGHBOURS, _WEIGHT, _ROUNDS = 12, 3.0, 3  # see `expansion.augmented`
_BATCH_STEPS = 1 << 16


@dataclass(frozen=True)
class EncodedTarget:
    """The examples by their `own` embeddings and by the encoder's, and the encoder's `share` in a distance."""

    own: ExampleVectors
    encoded: ExampleVectors
    share: float

    def with_seeds(
        self, own: Integers, parts: Sequence[Part], shelves: Mapping[int, WindowShelf], most_units: int
    ) -> Integers:
        """The seeds that the built-in embedding has found in those `shelves`, in turns with the encoder's."""
        encoded = {
            number: WindowShelf(table, part.indexes[ENCODER], part.wanted, shelf.handicaps)
            for number, shelf in shelves.items()
            if (part := parts[number].having(ENCODER)).wanted.any() and (table := encoded_windows(part)) is not None
        }
        more = seeds(encoded, self.encoded.probes, most_units) if encoded else own[:0]
        return np.asarray(np.vstack([own, more])[np.argsort(np.r_[: len(own), : len(more)], kind="stable")])

    def distances(self, own: Array, vectors: Floats) -> Array:
        """The joined `embedding` distance of candidates, from their `own` and their `encoded_embeddings`."""
        return joined_distances(own, self.encoded.distances(vectors), np.asarray(vectors.any(axis=1)), self.share)

    def reordered(self, scores: Array, others: Array, own: Floats, vectors: Floats) -> Array:
        """The same scores, with the highest going to the finalists that are nearest after query expansion.

        `others` is the rest of each gap, in units of `embedding` distance.
        """
        best = np.argsort(-scores, kind="stable")
        best = best[vectors[best].any(axis=1)][:POOL]
        sides = [(self.own.like, self.encoded.like), (self.own.unlike, self.encoded.unlike), (own[best], vectors[best])]
        pool = np.vstack([joined_vectors(*side, self.share) for side in sides])
        if count := neighbour_count(len(best), _NEIGHBOURS):
            pool = unit(pool - pool.mean(axis=0))  # what all of them share cannot tell them apart
            pool = augmented(pool, 1 - pool @ pool.T, count, _WEIGHT, _ROUNDS)
        like, unlike, finalists = np.split(pool, np.cumsum([len(self.own.like), len(self.own.unlike)]))
        scores = scores.copy()
        scores[best] = -in_order_of(ExampleVectors(like, unlike).distances(finalists) + others[best], -scores[best])
        return scores


def encoded_embeddings(parts: Sequence[Part], found: Array) -> Floats:
    """Of candidates, by the encoder. One whose recording lacks its vectors has zeros."""
    vectors = np.zeros((len(found), DIMENSIONS), np.float32)
    for number in np.unique(found["part"]).tolist():
        if (table := encoded_windows(parts[number])) is not None:
            rows, own = WindowRows(table, step_offsets(parts[number].tables)), np.flatnonzero(found["part"] == number)
            batches = 1 + int((found["stop"] - found["start"])[own].sum()) // _BATCH_STEPS
            for batch in np.array_split(own, min(batches, len(own))):
                steps, offsets = ranges(found["start"][batch], found["stop"][batch])
                vectors[batch] = embeddings(rows.take(steps, axis=0), offsets[:-1])
    return vectors
