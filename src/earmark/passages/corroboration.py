"""Query expansion for events: the best results (the *witnesses*) serve as further queries for the others.

A take may be far from the clip, and near to a take that is not. The best score stays as `compare` gives it.
"""

import numpy as np

from earmark.arrays import Array, Floats
from earmark.perception.distances import embedding_distances

_SCORES, _WEIGHT = (2.0, 3.0), 1.5  # a witness counts for nothing at the first, and this much from the second
_MOST_WITNESSES = 10  # further ones are too often wrong


def expanded(distances: Floats, scores: Array, embeddings: Floats) -> Floats:
    """Each `embedding` distance from the clip, averaged with those from the results that outrank it.

    What is peculiar to the clip then counts for less than what it shares with its kind.
    """
    best = np.argsort(-scores, kind="stable")[:_MOST_WITNESSES]
    weights = np.interp(scores[best], _SCORES, (0, _WEIGHT)) * (scores[best] > scores[:, None])
    apart = np.maximum(embedding_distances(embeddings @ embeddings[best].T), distances[best].min(initial=np.inf))
    return np.asarray((distances + (weights * apart).sum(axis=1)) / (1 + weights.sum(axis=1)), np.float32)
