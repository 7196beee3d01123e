"""Whole recordings by the library's encoder. Each function takes parts, and some slots of each."""

from collections.abc import Iterator, Sequence

import numpy as np

from earmark.arrays import Flags, Floats, Integers
from earmark.encoders import ENCODER
from earmark.encoders.descriptions import Description
from earmark.encoders.stored import vectors_of
from earmark.features.windows.stored import DIMENSIONS
from earmark.storage.parts import Part

_CHUNK = 1024


def encoded_summaries(parts: Sequence[Part], slots: Sequence[Integers]) -> tuple[Floats, Flags]:
    """Each recording's vector in the encoder's space, and whether it has one."""
    pieces = [
        index["summaries"][own] if (index := part.indexes[ENCODER]) else np.zeros((len(own), DIMENSIONS), np.float32)
        for part, own in zip(parts, slots, strict=True)
    ]
    vectors = np.vstack(pieces)
    return vectors, np.vecdot(vectors, vectors) > 0.5


def described_distances(description: Description, parts: Sequence[Part], slots: Sequence[Integers]) -> Iterator[Floats]:
    """In pieces: 0 for a score of 4, and 1 for a score of 1. A recording that has no vector is infinitely far."""
    for part, own in zip(parts, slots, strict=True):
        if not (index := part.indexes[ENCODER]):
            yield np.full(len(own), np.inf, np.float32)
            continue
        for first in range(0, len(own), _CHUNK):
            means = index["means"][own[first : first + _CHUNK]]
            distances = (4 - description.scores(vectors_of(means))) / 3
            yield np.where(means.any(axis=1), distances, np.inf).astype(np.float32)
