"""Joining an encoder's distances with the built-in ones, on the built-in scale.

Each model has a scale of its own, and no ratings exist to calibrate it. So only their order is used: by
quantile mapping, the encoder's nearest candidate is given the least of the built-in distances, and so on. A clip that
nothing is like then stays far from everything, whatever the encoder.
"""

import numpy as np

from earmark.arrays import Array, Flags, Floats

EVENT_SHARE, RECORDING_SHARE = 0.6, 0.4
"""The encoder's weight in a joined distance. The built-in summary of a recording says more than an embedding does."""


def in_order_of(keys: Array, values: Array) -> Array:
    """The same values, rearranged so that the least key has the least value."""
    placed = np.empty_like(values)
    placed[np.argsort(keys, kind="stable")] = np.sort(values)
    return placed


def joined_distances(own: Array, encoded: Array, known: Flags, share: float) -> Array:
    """Candidates whose `encoded` distance is not `known` keep their `own`."""
    distances = own.copy()
    distances[known] += share * (in_order_of(encoded[known], own[known]) - own[known])
    return distances


def joined_vectors(own: Floats, encoded: Floats, share: float) -> Floats:
    """Side by side, so that the cosine of two is the weighted mean of their two cosines."""
    return np.hstack([own * np.float32((1 - share) ** 0.5), encoded * np.float32(share**0.5)])
