"""Let sure results speak for the others: a take may be far from the clip, and near to a take that is not.

A link through a witness is only as strong as the weaker of its two scores, and no score is lowered. So the best score
stays as it was, and a word that was said only once is not outvoted by chance matches that resemble each other.
"""

import numpy as np

from earmark.arrays import Array
from earmark.features.stretches import Stretches
from earmark.perception.model import Model
from earmark.perception.scale import SIMILAR

_LEAST_SCORE = 1.6  # a witness counts for nothing here, and in full from `SIMILAR`
_WEIGHT = 0.4  # of a witness, against the clip's 1
_MOST_WITNESSES = 10
_WITNESS_FRAMES = 500  # of all witnesses together: a long clip needs none, and each costs a pass of stage 3


def corroborated(scores: Array, passages: Stretches, model: Model) -> Array:
    """The scores of `passages` against a clip, each raised as far as the best of them bear it out."""
    best = np.argsort(-scores, kind="stable")[:_MOST_WITNESSES]
    best = best[(scores[best] > _LEAST_SCORE) & (passages.lengths[best].cumsum() <= _WITNESS_FRAMES)]
    weights = _WEIGHT * np.minimum((scores[best] - _LEAST_SCORE) / (SIMILAR - _LEAST_SCORE), 1)
    total = scores.copy()
    for witness, weight in zip(best, weights, strict=True):
        total += weight * np.minimum(model.score(passages.select(witness[None]), passages), scores[witness])
    return np.asarray(np.maximum(scores, total / (1 + weights.sum())))
