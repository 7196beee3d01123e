"""The paper's experiments on rated pairs: Tables II, III, IV and VIII. Shares run from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from earmark.arrays import Array, Flags, Integers
from earmark.perception.distances import DISTANCES
from earmark.perception.examples import Examples
from earmark.perception.selection import STARTS, Features, select
from earmark.perception.svm import fit_classifier


@dataclass(frozen=True)
class Selection:
    """A row of Table III."""

    start: str
    features: Features
    accuracy: float
    """Cross-validated, as the mean over the two classes. Selection flatters it: Table IV has the fair figure."""


@dataclass(frozen=True)
class Outcome:
    """A row of Table IV or VIII: how an SVM on these features does on pairs of sounds that it never met."""

    name: str
    features: Features
    accuracy: float
    recall: float
    false_alarms: float


def correlations(examples: Examples) -> dict[str, float]:
    """Table II: Pearson's correlation of each distance with the ratings, within sets."""
    return {name: _correlation(examples.column(name), examples.scores, examples.sets) for name in DISTANCES}


def agreement(predicted: Array, scores: Array, sets: Integers) -> float:
    """Spearman's correlation of predicted scores with the ratings, within sets."""
    ranks = np.empty((2, len(sets)))
    for number in np.unique(sets):
        ranks[:, sets == number] = rankdata([predicted[sets == number], scores[sets == number]], axis=1)
    return _correlation(ranks[0], ranks[1], sets)


def _correlation(first: Array, second: Array, sets: Integers) -> float:
    """The mean over sets, each weighted by the root of its number of pairs. What does not vary correlates by 0."""
    _, inverse, counts = np.unique(sets, return_inverse=True, return_counts=True)
    x, y = (values - (np.bincount(inverse, values) / counts)[inverse] for values in (first, second))
    by_set = np.bincount(inverse, x * y) / np.sqrt(np.bincount(inverse, x * x) * np.bincount(inverse, y * y) + 1e-12)
    return float(np.average(by_set, weights=np.sqrt(counts - 1) + 1e-9))


def selections(examples: Examples, pool: Features = DISTANCES) -> list[Selection]:
    """Table III: SFFS from each of the paper's starting sets. It is empty when the pairs cannot be cross-validated."""
    folds = list(examples.folds())
    truth = np.concatenate([np.empty(0, bool), *(test.similar for _, test in folds)])
    if truth.all() or not truth.any():
        return []

    def accuracy(features: Features) -> float:
        said = np.concatenate([_verdicts(training, test, features) for training, test in folds])
        return float(said[truth].mean() + 1 - said[~truth].mean()) / 2

    chosen = {name: select(start, pool, accuracy) for name, start in STARTS.items()}
    return [Selection(name, features, accuracy(features)) for name, features in chosen.items()]


def outcomes(training: Examples, test: Examples, sets: dict[str, Features]) -> list[Outcome]:
    """Table IV, or VIII when the sets name stages' distances. It is empty unless both parts have both classes."""
    if not (training.has_both_classes and test.has_both_classes):
        return []
    truth, rows = test.similar, []
    for name, features in sets.items():
        said = _verdicts(training, test, features)
        shares = (said == truth).mean(), said[truth].mean(), said[~truth].mean()
        rows.append(Outcome(name, features, *map(float, shares)))
    return rows


def _verdicts(training: Examples, test: Examples, features: Sequence[str]) -> Flags:
    return fit_classifier(training.columns(features), training.similar).similar(test.columns(features))
