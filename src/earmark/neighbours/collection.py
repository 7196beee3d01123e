"""From examples to the nearest recordings of a library."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from earmark.arrays import Array, Arrays, Flags, Floats, Integers
from earmark.encoders.descriptions import Description
from earmark.encoders.joining import in_order_of, joined_distances, joined_vectors
from earmark.expansion import augmented, neighbour_count
from earmark.neighbours.encoded import described_distances, encoded_summaries
from earmark.neighbours.index import NAME, build, fit
from earmark.neighbours.layout import CEPSTRAL_STEP
from earmark.neighbours.methods import METHODS
from earmark.neighbours.space import DIMENSIONS, Places, place
from earmark.storage.parts import Part, Table

# The nearest recordings are re-ranked by query expansion. The farthest candidates lack their own neighbours, and with
# under 200 candidates that changes the best ten.
CANDIDATES = 320
EXPANSION_NEIGHBOURS = 10  # the nearest neighbours that are mixed into each vector
EXPANSION_WEIGHT = 1.5  # their total weight, against 1 for the vector itself
ROUNDS = 2  # so that the neighbours of neighbours count too
_CHUNK = 1024
_TINY = np.float32(1e-6)  # about the rounding error of a distance; keeps logarithms and quotients finite


class Summary(NamedTuple):
    """What `stored.finish` gave for a sound that is not silent, and its id if it is a recording of the library."""

    tables: Arrays
    recording: int | None = None
    encoded: Floats | None = None
    """Its vector in the space of the library's encoder."""
    share: float = 0
    """The weight of that in a distance."""


class Collection:
    """The recordings of some parts that are not silent, as rows that run through all of the parts."""

    def __init__(self, parts: Sequence[Part], space: Arrays) -> None:
        self.parts, self.space = parts, space
        self._slots = [part.indexes[NAME]["slots"] for part in parts]
        self._offsets = np.cumsum([0, *map(len, self._slots)])
        self.ids: Integers = _joined(
            [part.ids[slots] for part, slots in zip(parts, self._slots, strict=True)], np.int64
        )
        self.present = self.wanted(parts)
        """False for the rows of removed recordings."""

    @classmethod
    def of(cls, sounds: Sequence[Arrays]) -> Self:
        """A library in memory, fitted to the tables of sounds that are not silent. Their ids count from 0."""
        offsets = np.arange(len(sounds) + 1)
        tables = {name: Table(np.vstack([sound[name] for sound in sounds]), offsets) for name in sounds[0]}
        space = fit([tables])
        return cls([Part(offsets[:-1], np.ones(len(sounds), bool), tables, {NAME: build(tables, space, {})})], space)

    def wanted(self, parts: Sequence[Part]) -> Flags:
        """The `wanted` flag of each row. `parts` are this collection's parts, perhaps narrowed to a folder."""
        return _joined([part.wanted[slots] for part, slots in zip(parts, self._slots, strict=True)], np.bool_)

    def places(self, rows: Integers) -> Places:
        """Where these rows lie in the default method's space."""
        places = Places(np.empty((len(rows), DIMENSIONS), np.float32), np.empty(len(rows), np.float32))
        owners = np.searchsorted(self._offsets, rows, side="right") - 1
        for owner in np.unique(owners):
            index, own = self.parts[owner].indexes[NAME], owners == owner
            within = rows[own] - self._offsets[owner]
            places.vectors[own], places.scales[own] = index["vectors"][within], index["scales"][within]
        return places

    def distances(self, example: Summary | Description, method: str) -> Floats:
        """From `example` to every row. Its own row and those of removed recordings are infinitely far."""
        if isinstance(example, Description):
            return _joined(list(described_distances(example, self.parts, self._slots)), np.float32)
        table = METHODS[method]
        if method == "default":
            own = place(example.tables[table], self.space)
            stored = (Places(part.indexes[NAME]["vectors"], part.indexes[NAME]["scales"]) for part in self.parts)
            pieces = [own.distances(places)[0] for places in stored]
        else:
            pieces = [euclidean(example.tables[table][0], part.tables[table].rows) for part in self.parts]
        distances = _joined(pieces, np.float32)
        distances[~self.present] = np.inf
        if example.recording is not None:
            distances[self.ids == example.recording] = np.inf
        if method == "default" and example.encoded is not None:
            return self._with_encoder(own, example.encoded, example.share, distances)
        if method == "default":
            rows = smallest(distances, CANDIDATES)
            distances[rows] = _expanded(own, self.places(rows), distances[rows])
        return distances

    def _with_encoder(self, own: Places, encoded: Floats, share: float, distances: Floats) -> Floats:
        """The candidates that have the encoder's vectors are put in the order that both spaces together give them."""
        vectors, known = self._encoded
        distances = joined_distances(distances, -(vectors @ encoded), known & (distances < np.inf), share)
        rows = smallest(distances, CANDIDATES)
        distances[rows] = _expanded(own, self.places(rows), distances[rows])
        rows = rows[known[rows]]
        places = self.places(rows)
        example = Places(joined_vectors(own.vectors, encoded[None], share), own.scales)
        candidates = Places(joined_vectors(places.vectors, vectors[rows], share), places.scales)
        order = _expanded(example, candidates, example.distances(candidates)[0])
        distances[rows] = in_order_of(order, distances[rows])
        return distances

    @cached_property
    def _encoded(self) -> tuple[Floats, Flags]:
        return encoded_summaries(self.parts, self._slots)

    def nearest(
        self, like: Sequence[Summary | Description], unlike: Sequence[Summary], *, method: str, top: int, wanted: Flags
    ) -> tuple[Integers, Floats]:
        """The ids and distances of the `top` wanted recordings near all of `like` and far from each of `unlike`."""
        distances = self.distances(like[0], method)
        # The geometric mean favours being near all examples, and next being very near one of them.
        if len(like) > 1:
            others = (np.log(self.distances(example, method) + _TINY) for example in like[1:])
            distances = np.exp(sum(others, np.log(distances + _TINY)) / len(like))
        if unlike:
            away = np.min([self.distances(example, method) for example in unlike], axis=0)
            distances *= distances / (np.where(away < np.inf, away, 1) + _TINY)
        own = [example.recording for example in unlike if example.recording is not None]
        distances[~wanted | np.isin(self.ids, own)] = np.inf
        rows = smallest(distances, top)
        return self.ids[rows], distances[rows]


def smallest(distances: Floats, count: int) -> Integers:
    """The rows of the `count` least finite distances, nearest first. Of equals, the earlier row comes first."""
    limit = np.partition(distances, count - 1)[count - 1] if count < len(distances) else np.inf
    rows = np.flatnonzero(distances <= limit if limit < np.inf else distances < limit)
    return rows[np.argsort(distances[rows], kind="stable")[:count]]


def euclidean(codes: Array, rows: Array) -> Floats:
    """Formula 9 of the WMFCC paper, from one stored cepstral summary to many."""
    squares, origin = np.empty(len(rows), np.float32), codes.astype(np.float32)
    for first in range(0, len(rows), _CHUNK):
        differences = rows[first : first + _CHUNK].astype(np.float32)
        differences -= origin
        squares[first : first + _CHUNK] = np.vecdot(differences, differences)
    return np.sqrt(squares) * np.float32(CEPSTRAL_STEP)


def _expanded(example: Places, candidates: Places, distances: Floats) -> Floats:
    """`distances` after query expansion and database-side augmentation."""
    if not (count := neighbour_count(len(distances) + 1, EXPANSION_NEIGHBOURS)):
        return distances
    pool = Places(*(np.concatenate(pair) for pair in zip(example, candidates, strict=True)))
    vectors = augmented(pool.vectors, pool.distances(pool), count, EXPANSION_WEIGHT, ROUNDS)
    again = Places(vectors[:1], example.scales).distances(Places(vectors[1:], candidates.scales))[0]
    # Rescale if need be, so that the candidates stay ahead of the recordings that were not re-ranked.
    if len(distances) == CANDIDATES and again.max() > distances.max():
        again *= distances.max() / again.max()
    return np.asarray(again, np.float32)


def _joined(pieces: Sequence[Array], kind: type) -> Array:
    return np.concatenate([np.empty(0, kind), *pieces])
