"""From a shipped model to a listener's: it changes only as far as the ratings give cause."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from earmark.perception.distances import DISTANCES
from earmark.perception.examples import Examples
from earmark.perception.model import Model
from earmark.perception.recipes import (
    FIRM,
    LOOSE,
    Recipe,
    fit_model,
    predicted_scores,
    standard_error,
    with_scale,
    with_thresholds,
)
from earmark.perception.selection import NAMED, Features
from earmark.perception.validation import Fit, Merit, cross_validate

Learned = Literal["weights and scale", "scale", "nothing"]

_LIKED_SHARE = 1 / 3  # of all pairs. Rated results are a fifth of them, so nearly all are within it
_MISTAKES = (0.2, 0.5)  # shipped models get up to a fifth of a page wrong on their own task; a half is another task
_CLEAR_GAIN = 2  # standard errors: one is often reached by fitting the quirks of a few clips


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A way to make the model, and how it did on held-out ratings."""

    features: str
    """The name of its feature set."""
    learned: Learned
    fit: Fit
    merit: Merit | None


def adapt(examples: Examples, prior: Model, to_beat: Merit | None, *, may_add: bool, miss_rate: float) -> Candidate:
    """New weights if they do well enough beside `to_beat` on held-out ratings, or a new scale alone, or else `prior`.

    `may_add` lets in distances that `prior` lacks. When nothing can be held out, only the scale is fitted.
    """

    def candidate(features: str, learned: Learned, fit: Fit) -> Candidate:
        return Candidate(features=features, learned=learned, fit=fit, merit=cross_validate(fit, examples))

    def reweighted(name: str, added: Features, shrinkage: float | None) -> Candidate:
        def fit(pairs: Examples) -> Model:
            features = tuple(dict.fromkeys([*prior.weights, *added]))
            recipe = Recipe(name, features, shrinkage or pull(pairs, prior), prior)
            return fit_model(pairs, recipe, miss_rate=miss_rate)

        return candidate(name, "weights and scale", fit)

    def beats(merit: Merit | None) -> bool:
        return bool(merit and to_beat and merit.beats(to_beat))

    rescaled = candidate(prior.name, "scale", partial(with_scale, prior.weights, prior=prior, miss_rate=miss_rate))
    if to_beat is None:
        return rescaled
    # The embedding is never added, since it would change what a search proposes, which rated pairs cannot test.
    usual = tuple(name for name in NAMED["frames"] if may_add and name not in prior.weights)
    every = tuple(name for name in DISTANCES if may_add and name != "embedding")
    held = reweighted(f"{prior.name} and frames" if usual else prior.name, usual, None)
    free = reweighted("all" if may_add else prior.name, every, LOOSE)
    gain = free.merit.agreement - held.merit.agreement if free.merit and held.merit else 0
    noise = standard_error(examples.rated.sounds, to_beat.pairs)
    if gain > _CLEAR_GAIN * noise and beats(free.merit):
        return free
    # Held-out results cannot show what new weights find in place of the mistakes. Where those are many, a tie will do.
    is_tie = held.merit is not None and held.merit.agreement > to_beat.agreement - noise
    errs = to_beat.false_alarms > 0 or to_beat.recall < 1
    if beats(held.merit) or (is_tie and errs and _mistakes(examples, prior) > np.mean(_MISTAKES)):
        return held
    if beats(rescaled.merit):
        return rescaled
    return candidate(prior.name, "nothing", partial(with_thresholds, prior.weights, prior.scale, miss_rate=miss_rate))


def pull(examples: Examples, prior: Model) -> float:
    """How firmly the weights are drawn to `prior`'s: the more of the pairs that it likes are rated unlike, the less.

    Where it is mostly right, there is little to gain, and its few mistakes are too small a sample to learn from.
    Cross-validation cannot choose this, as held-out results do not show what new weights would bring up in their place.
    """
    return float(np.exp(np.interp(_mistakes(examples, prior), _MISTAKES, np.log([FIRM, LOOSE]))))


def _mistakes(examples: Examples, prior: Model) -> float:
    """The share that are rated unlike, of the pairs that `prior` scores highest."""
    scores = predicted_scores(examples, prior)
    liked = examples[scores >= np.quantile(scores, 1 - _LIKED_SHARE)].rated
    return float(np.sum(~liked.similar) / max(len(liked), 1))
