"""Query expansion: the best results, as witnesses, speak for or against the others.

A take may be far from the clip, and near to a take that is not. Both forms leave the best score as `compare` gives it.
"""

import numpy as np

from earmark.arrays import Array, Floats
from earmark.features.stretches import Stretches
from earmark.perception.distances import embedding_distances
from earmark.perception.model import Model
from earmark.perception.scale import SIMILAR

_LEAST_SCORE = 1.6  # a witness counts for nothing here, and in full from `SIMILAR`
_WEIGHT = 0.4  # of a witness, against the clip's 1
_EVENT_SCORES, _EVENT_WEIGHT = (2.0, 3.0), 1.5  # the same for events, where a witness is a surer guide
_MOST_WITNESSES = 10  # further ones are too often wrong
_WITNESS_FRAMES = 500  # of all witnesses together: a long clip needs none, and each costs a pass of stage 3


def corroborated(scores: Array, passages: Stretches, model: Model) -> Array:
    """For words: the scores of `passages` against a clip, each raised as far as the best of them bear it out.

    A link through a witness is only as strong as the weaker of its two scores, and no score is lowered. So a word that
    was said only once is not outvoted by chance matches that resemble each other.
    """
    best = np.argsort(-scores, kind="stable")[:_MOST_WITNESSES]
    best = best[(scores[best] > _LEAST_SCORE) & (passages.lengths[best].cumsum() <= _WITNESS_FRAMES)]
    weights = _WEIGHT * np.minimum((scores[best] - _LEAST_SCORE) / (SIMILAR - _LEAST_SCORE), 1)
    total = scores.copy()
    for witness, weight in zip(best, weights, strict=True):
        total += weight * np.minimum(model.score(passages.select(witness[None]), passages), scores[witness])
    return np.asarray(np.maximum(scores, total / (1 + weights.sum())))


def expanded(distances: Floats, scores: Array, embeddings: Floats) -> Floats:
    """For events: each `embedding` distance from the clip, averaged with those from the results that outrank it.

    What is peculiar to the clip then counts for less than what it shares with its kind.
    """
    best = np.argsort(-scores, kind="stable")[:_MOST_WITNESSES]
    weights = np.interp(scores[best], _EVENT_SCORES, (0, _EVENT_WEIGHT)) * (scores[best] > scores[:, None])
    apart = np.maximum(embedding_distances(embeddings @ embeddings[best].T), distances[best].min(initial=np.inf))
    return np.asarray((distances + (weights * apart).sum(axis=1)) / (1 + weights.sum(axis=1)), np.float32)
