"""From rated pairs to a model: its weights, its scale, and the cascade's thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, stats

from earmark.arrays import Array, Integers
from earmark.perception.distances import VOICE_DISTANCES, weighed
from earmark.perception.examples import UNRATED, Examples
from earmark.perception.experiments import agreement
from earmark.perception.model import Model, Thresholds, load_model
from earmark.perception.scale import SIMILAR, Scale
from earmark.perception.selection import Features
from earmark.perception.stages import Rough
from earmark.perception.svm import fit_ranker

MISS_RATE = 0.02
FIRM = 10.0  # listening tests disagree so much that weights which stay near to equal carry best to a new one
LOOSE = 0.03
_NEAR = (1.5, 6.0)  # noisy ratings ask for a flatter curve, on which a re-encoded copy would lose too much
_WIDTH = (1.3, 5.0)  # the gap that scores 1.5, over the one that scores 2.5
_LEAST_ADDED = 0.01  # a distance that the prior lacks costs every search time, which a smaller weight does not repay
_SCALE_PULL = 4.0  # the prior's midpoint counts as about five ratings near 2.5


@dataclass(frozen=True)
class Recipe:
    """Which distances to weigh, and how firmly to draw their weights towards those of `prior`, or else equal ones."""

    name: str
    features: Features
    shrinkage: float = FIRM
    prior: Model | None = None

    def weights(self, examples: Examples) -> dict[str, float]:
        """The ranking SVM's weights, less those that come to 0."""
        if len(examples.unrated):  # these are compared only with the similar pairs, which should all be nearer
            similar = examples[examples.similar]
            examples += replace(similar, sets=np.full(len(similar), UNRATED))
        prior = np.array([self.prior.weights.get(name, 0) for name in self.features]) if self.prior else None
        distances = examples.columns(self.features)
        found = fit_ranker(distances, examples.scores, examples.sets, shrinkage=self.shrinkage, prior=prior)
        if prior is not None:
            found[(prior == 0) & (found < _LEAST_ADDED)] = 0
            found /= found.sum()
        return {name: float(weight) for name, weight in zip(self.features, found, strict=True) if weight > 0}


def gaps(examples: Examples, weights: dict[str, float]) -> Array:
    """The weighted sum of each pair's distances."""
    return weighed(examples.columns(list(weights)), weights)


def predicted_scores(examples: Examples, model: Model) -> Array:
    """The model's score for each pair."""
    return model.scale.score(gaps(examples, model.weights), examples.column("seconds"))


def standard_error(sounds: Integers, pairs: int) -> float:
    """Of a rank correlation over `pairs` among these sounds. Pairs that share a sound are not independent."""
    return float(min(len(np.unique(sounds)), pairs) ** -0.5)


def choose(examples: Examples, recipes: Sequence[Recipe]) -> Recipe:
    """The first recipe, unless another ranks the pairs of unseen sounds better by more than a standard error."""
    folds = list(examples.folds())
    if not folds:
        return recipes[0]
    scores, sets, sounds = (np.concatenate([vars(test)[k] for _, test in folds]) for k in ("scores", "sets", "sounds"))
    merits = []
    for recipe in recipes:
        predicted = [-gaps(test, recipe.weights(training)) for training, test in folds]
        merits.append(agreement(np.concatenate(predicted), scores, sets))
    merits[0] += standard_error(sounds, len(scores))
    return recipes[int(np.argmax(merits))]


def fit_model(examples: Examples, recipe: Recipe, *, miss_rate: float = MISS_RATE) -> Model:
    """The model that `recipe` gives, with its scale fitted to the ratings."""
    return with_scale(recipe.weights(examples), examples, prior=recipe.prior, miss_rate=miss_rate)


def with_scale(weights: dict[str, float], examples: Examples, *, prior: Model | None, miss_rate: float) -> Model:
    """A model of these weights, with its scale and thresholds fitted."""
    return with_thresholds(weights, _fit_scale(examples, weights, prior), examples, miss_rate=miss_rate)


def with_thresholds(weights: dict[str, float], scale: Scale, examples: Examples, *, miss_rate: float) -> Model:
    """A model of these weights and this scale, with its thresholds fitted."""
    rough: Rough = "voice" if sum(weights.get(name, 0) for name in VOICE_DISTANCES) > 0.4 else "mfcc"
    passed = scale.score(gaps(examples, weights), examples.column("seconds")) >= SIMILAR
    return Model(dict(weights), scale, rough, fit_thresholds(examples[examples.similar | passed], rough, miss_rate))


def _fit_scale(examples: Examples, weights: dict[str, float], prior: Model | None) -> Scale:
    """Least squares, with the midpoint drawn towards that of `prior`.

    Ratings cannot show how chance likeness grows as sounds get shorter, so `prior` says that, or else `general`.
    The top of `prior`'s curve is kept: a steeper one would call most of a page almost the same, its mistakes included.
    """
    apart, seconds = gaps(examples, weights), examples.column("seconds")
    shape = (prior or load_model("general")).scale
    widths = np.log(np.divide(shape.limits, shape.midpoints)) if prior else np.ones(len(shape.seconds))
    expected = np.log((apart.mean() + 1e-6) / (gaps(examples, prior.weights).mean() + 1e-6)) if prior else None

    def scale(values: Array) -> Scale:
        midpoints = np.exp(values[0]) * np.array(shape.midpoints)
        limits = midpoints * values[2] ** (widths / widths.mean())
        return Scale(shape.seconds, midpoints.tolist(), limits.tolist(), shape.near if prior else float(values[1]))

    def errors(values: Array) -> Array:
        misses = np.asarray(scale(values).score(apart, seconds) - examples.scores)
        return misses if expected is None else np.append(misses, _SCALE_PULL * (values[0] - expected))

    middle = np.log(np.median(apart / shape.midpoint(seconds)) + 0.01)
    bounds = np.transpose([(middle - 3, middle + 3), _NEAR, _WIDTH])
    return scale(optimize.least_squares(errors, bounds.mean(axis=0), bounds=bounds).x)


def fit_thresholds(wanted: Examples, rough: Rough, miss_rate: float) -> Thresholds:
    """Thresholds at which stages 1 and 2 together lose `miss_rate` of pairs like `wanted`."""
    return Thresholds(*(_upper_limit(wanted.column(name), miss_rate / 2) for name in ("stage_1", f"stage_2_{rough}")))


def _upper_limit(values: Array, share: float) -> float:
    """What `share` of new values will exceed. The largest of a few is too low, so Student's bound holds it up."""
    roots, count = np.cbrt(values), len(values)  # distances are skewed, and their cube roots nearly normal
    if count < 2:  # a fold of a small table may have one similar pair, which shows no spread
        return np.inf
    predicted = (roots.mean() + stats.t.ppf(1 - share, count - 1) * roots.std(ddof=1) * (1 + 1 / count) ** 0.5) ** 3
    return float(max(np.quantile(values, 1 - share), predicted, 0.01))
