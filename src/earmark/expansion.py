"""Query expansion with database-side augmentation: each vector of a pool is mixed with its nearest neighbours.

What is peculiar to one sound then counts for less than what it shares with its cluster.
"""

import numpy as np

from earmark.arrays import Floats, unit

_MEMBERS_A_NEIGHBOUR = 6


def neighbour_count(members: int, most: int) -> int:
    """How many neighbours each of a pool's members is mixed with. It is 0 if they are too few to form clusters."""
    count = min(most, members // _MEMBERS_A_NEIGHBOUR)
    return count if count >= 2 else 0


def augmented(vectors: Floats, apart: Floats, count: int, weight: float, rounds: int) -> Floats:
    """`apart` has the distance of each pair, and is overwritten. The neighbours together have `weight`, against 1."""
    np.fill_diagonal(apart, np.inf)
    weights = np.maximum(np.partition(apart, count, axis=1)[:, count, None] - apart, 0)
    weights *= weight / (weights.sum(axis=1, keepdims=True) + np.float32(1e-4))
    mixed = vectors
    for _ in range(rounds):
        mixed = unit(vectors + weights @ mixed)
    return mixed
