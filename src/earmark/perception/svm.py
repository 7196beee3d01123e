"""Linear support vector machines with a squared hinge loss, whose weights cannot be negative.

With free weights or a curved kernel, a pair could score higher for being further apart in some feature.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from earmark.arrays import Array, Flags, Integers

_RIDGE = 1e-3
_COMPARISONS = 100  # for each square root of a set's pairs: what a set tells grows with its sounds, not its pairs


@dataclass(frozen=True)
class Classifier:
    """A pair is similar when the weighted sum of its distances is under `limit`."""

    weights: Array
    limit: float

    def similar(self, distances: Array) -> Flags:
        """The verdict on each row of (pairs, distances)."""
        return np.asarray(distances @ self.weights < self.limit)


def fit_classifier(distances: Array, similar: Flags) -> Classifier:
    """The paper's SVM. The two classes count alike, however many pairs each has."""
    rows = np.column_stack([-distances, np.ones(len(distances))]) * np.where(similar, 1, -1)[:, None]
    roots = np.sqrt(0.5 / np.where(similar, similar.sum(), (~similar).sum()))
    solved = solve(rows * roots[:, None], roots, _RIDGE * np.eye(rows.shape[1]))
    return Classifier(solved[:-1], float(solved[-1]))


def fit_ranker(
    distances: Array, scores: Array, sets: Integers, *, shrinkage: float, prior: Array | None = None
) -> Array:
    """Weights, of sum 1, under which the better rated of two pairs in one set has the smaller gap.

    The margin asked for is the difference in rating. Pairs of different sets are never compared. `shrinkage` draws
    the weights towards the proportions of `prior`, which they have when the ratings say nothing. By default those are
    equal.
    """
    random, width = np.random.default_rng(0), distances.shape[1]
    rows, margins = [np.empty((0, width))], [np.empty(0)]
    for number in np.unique(sets):
        apart, rated = distances[sets == number], scores[sets == number]
        better, worse = random.integers(len(rated), size=(2, round(2 * _COMPARISONS * len(rated) ** 0.5)))
        ordered = rated[better] > rated[worse]
        rows.append((apart[worse] - apart[better])[ordered] / (apart.mean() + 1e-6))
        margins.append((rated[better] - rated[worse])[ordered] / (rated.std() + 1e-6))
    root = max(sum(map(len, margins)), 1) ** -0.5
    prior = np.ones(width) if prior is None else prior
    penalty = shrinkage * (np.eye(width) - np.outer(prior, prior) / (prior @ prior)) + 1e-6 * np.eye(width)
    weights = solve(np.concatenate(rows) * root, np.concatenate(margins) * root, penalty)
    return np.asarray(weights / weights.sum() if weights.any() else prior / prior.sum())


def solve(rows: Array, margins: Array, penalty: Array) -> Array:
    """The `w >= 0` that minimises `sum(max(0, margins - rows @ w) ** 2) + w @ penalty @ w`, by Newton's method."""

    def cost(weights: Array) -> float:
        short = np.maximum(margins - rows @ weights, 0)
        return float(short @ short + weights @ penalty @ weights)

    weights = np.zeros(rows.shape[1])
    least = cost(weights)
    while True:
        inside = rows @ weights < margins
        supports = rows[inside]
        lower = np.linalg.cholesky(supports.T @ supports + penalty)
        step = nnls(lower.T, np.linalg.solve(lower, margins[inside] @ supports))[0] - weights
        while (reached := cost(weights + step)) > least and np.abs(step).max() > 1e-9:
            step /= 2
        if reached >= least * (1 - 1e-6):
            return weights
        weights, least = weights + step, reached
