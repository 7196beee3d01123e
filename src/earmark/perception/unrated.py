"""Ordinary unlike pairs, for ratings that lack them.

People rate the results of searches, which are only the pairs that a model liked. A model that is fitted to those alone
never meets two unrelated sounds, and may give up the very distances that keep them apart. Random pairs of the rated
sounds stand in for them. A few of these are alike, as in any learning from positive and unlabelled examples.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from earmark.arrays import Integers
from earmark.perception.examples import Examples
from earmark.perception.model import Model
from earmark.perception.recipes import predicted_scores

_FOR_EACH_RATED = 4  # in a library, unlike pairs far outnumber the others
_MOST = 1000  # bounds the time that measuring takes, and is ample for a few dozen weights
_ORDINARY_SHARE = 0.2  # of rated pairs below the median random pair: a half in a listening test, few among results


def draw(rated: Examples) -> Integers:
    """Random pairs of a first sound and any other: (pairs, 2), as places in `rated.sounds.ravel()`.

    None is rated, or joined by a chain of similar pairs. The same ratings always give the same pairs.
    """
    sides, count = rated.sounds.ravel(), int(rated.sounds.max()) + 1
    alike = rated.sounds[rated.similar]
    _, groups = connected_components(coo_array((np.ones(len(alike)), alike.T), (count, count)), directed=False)
    firsts, seconds = 2 * np.unique(sides[::2], return_index=True)[1], np.unique(sides, return_index=True)[1]
    wanted, random = min(_FOR_EACH_RATED * len(rated), _MOST), np.random.default_rng(0)
    places = np.column_stack([random.choice(side, 4 * wanted) for side in (firsts, seconds)])  # some are struck out
    places = places[groups[sides[places[:, 0]]] != groups[sides[places[:, 1]]]]
    keys, taken = (np.sort(pairs, axis=1) @ [count, 1] for pairs in (sides[places], rated.sounds))
    fresh = np.sort(np.unique(keys, return_index=True)[1])
    return np.asarray(places[fresh[~np.isin(keys[fresh], taken)][:wanted]])


def are_missing(rated: Examples, drawn: Examples, model: Model) -> bool:
    """Whether `model` finds the rated pairs nearer than random ones. If not, the ratings speak for ordinary pairs."""
    ordinary = predicted_scores(rated, model) <= np.median(predicted_scores(drawn, model))
    return bool(ordinary.mean() < _ORDINARY_SHARE)
