"""How well a way of making a model predicts ratings that it never saw, by cross-validation over sounds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.perception.examples import Examples
from earmark.perception.experiments import agreement
from earmark.perception.model import Model
from earmark.perception.recipes import gaps, predicted_scores
from earmark.perception.scale import SIMILAR

Fit = Callable[[Examples], Model]
FEWEST_TESTED = 12  # as many as training takes: with fewer, one rating can decide which model wins


@dataclass(frozen=True, kw_only=True)
class Merit:
    """A model's figures on held-out ratings. A pair passes when it scores 2.5 or more. Shares run from 0 to 1."""

    pairs: int
    agreement: float
    """Spearman's correlation, within sets, of the ratings with the order of the model's gaps."""
    error: float
    """The root mean square difference between score and rating."""
    recall: float
    """The share of the similar pairs that pass."""
    false_alarms: float
    """The share of the other rated pairs that pass."""
    unrated_passed: float | None
    """The share of the unrated pairs that pass, if any were supplied."""

    def beats(self, other: "Merit") -> bool:
        """Whether it orders the pairs at least as well, and scores them nearer to their ratings."""
        return self.agreement >= other.agreement and self.error < other.error


def cross_validate(fit: Fit, examples: Examples) -> Merit | None:
    """Judge each fold by a model that was fitted without its sounds. None if too few ratings can be held out."""
    tests, orders, scores, passed = [], [], [], list[bool]()
    unrated = examples.unrated
    for training, test in examples.rated.folds():
        unseen = np.isin(unrated.sounds, test.sounds)
        model = fit(training + unrated[~unseen[:, 0] & ~unseen[:, 1]])
        usual = gaps(training, model.weights).mean() + 1e-9  # the gaps of each fold's model have a unit of their own
        tests.append(test)
        orders.append(-gaps(test, model.weights) / usual)
        scores.append(predicted_scores(test, model))
        passed.extend(predicted_scores(unrated[unseen[:, 0]], model) >= SIMILAR)
    tested = sum(tests, examples[np.zeros(0, int)])
    if len(tested) < FEWEST_TESTED or not tested.has_both_classes:
        return None
    predicted = np.concatenate(scores)
    return Merit(
        pairs=len(tested),
        agreement=agreement(np.concatenate(orders), tested.scores, tested.sets),
        error=float(np.sqrt(np.mean((predicted - tested.scores) ** 2))),
        recall=float(np.mean(predicted[tested.similar] >= SIMILAR)),
        false_alarms=float(np.mean(predicted[~tested.similar] >= SIMILAR)),
        unrated_passed=float(np.mean(passed)) if passed else None,
    )
