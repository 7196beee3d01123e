"""A flat map of recordings on which neighbours lie together.

Neighbours attract and random pairs repel, with the heavy-tailed forces of UMAP, from a start on the principal axes.
Points are complex numbers.
"""

import numpy as np

from earmark.arrays import Array, Floats, Integers
from earmark.neighbours.space import Places

NEIGHBOURS = 10
NEGATIVE_SAMPLES = 20  # for each point, drawn anew in each round
ROUNDS = 250
FEWEST = 12  # fewer recordings form no clusters, and their principal components show them better
_CHUNK = 512


def flat_map(places: Places) -> Floats:
    """A point for each recording, always the same for the same places: (recordings, 2), from 0 to 1."""
    if len(places.vectors) == 0:
        return np.empty((0, 2), np.float32)
    centred = places.vectors - places.vectors.mean(axis=0)
    points = centred @ np.linalg.eigh(centred.T @ centred)[1][:, [-1, -2]] @ np.array([1, 1j], np.complex64)
    if len(points) >= FEWEST:
        points = _settled(points * (10 / (np.abs(points).max() + 1e-6)), _nearest(places))
    xy = np.column_stack([points.real, points.imag])
    low, high = xy.min(axis=0), xy.max(axis=0)
    return np.asarray(np.clip(0.5 + (xy - (low + high) / 2) / max((high - low).max(), 1e-3), 0, 1), np.float32)


def _nearest(places: Places) -> Integers:
    """Each recording's neighbours, itself among them: (recordings, neighbours + 1)."""
    count, pieces = min(NEIGHBOURS, len(places.vectors) // 4), []
    for first in range(0, len(places.vectors), _CHUNK):
        chunk = Places(*(array[first : first + _CHUNK] for array in places))
        pieces.append(np.argpartition(chunk.distances(places), count, axis=1)[:, : count + 1].copy())
    return np.vstack(pieces)


def _settled(points: Array, nearest: Integers) -> Array:
    """Gradient descent on the layout, with clipped steps and a learning rate that falls to zero."""
    random, count = np.random.default_rng(0), len(points)
    points = (points + random.normal(0, 0.01, (count, 2)) @ [1, 1j]).astype(np.complex64)  # jitter parts duplicates
    for rate in np.linspace(0.25, 0, ROUNDS, endpoint=False, dtype=np.float32):
        gaps = points[nearest] - points[:, None]
        pulls = gaps * (1 / (1 + np.square(np.abs(gaps))))
        moves = pulls.sum(axis=1)
        np.subtract.at(moves, nearest.ravel(), pulls.ravel())
        gaps = points[:, None] - points[random.integers(count, size=(count, NEGATIVE_SAMPLES))]
        squares = np.square(np.abs(gaps))
        moves += (gaps * (3 / ((squares + np.float32(0.05)) * (1 + squares)))).sum(axis=1)
        points += rate * moves / np.maximum(np.abs(moves) / 8, 1)
    return points
