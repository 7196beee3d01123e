"""From rated pairs to a model: its weights, its scale, and the cascade's thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats

from earmark.arrays import Array
from earmark.perception.distances import weighed
from earmark.perception.examples import Examples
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


@dataclass(frozen=True)
class Recipe:
    """Which distances to weigh, and how firmly to draw their weights towards being equal."""

    name: str
    features: Features
    shrinkage: float = FIRM

    def weights(self, examples: Examples) -> dict[str, float]:
        """The ranking SVM's weights, less those that come to 0."""
        found = fit_ranker(examples.columns(self.features), examples.scores, examples.sets, shrinkage=self.shrinkage)
        return {name: float(weight) for name, weight in zip(self.features, found, strict=True) if weight > 0}


def gaps(examples: Examples, weights: dict[str, float]) -> Array:
    """The weighted sum of each pair's distances."""
    return weighed(examples.columns(list(weights)), weights)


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
    merits[0] += min(len(np.unique(sounds)), len(scores)) ** -0.5  # pairs that share a sound are not independent
    return recipes[int(np.argmax(merits))]


def fit_model(examples: Examples, recipe: Recipe, *, miss_rate: float = MISS_RATE) -> Model:
    """The model that `recipe` gives, with its scale fitted to the ratings."""
    weights = recipe.weights(examples)
    rough: Rough = "voice" if weights.get("voice", 0) + weights.get("retake", 0) > 0.4 else "mfcc"
    scale = _fit_scale(examples, weights, load_model("general").scale)
    passed = scale.score(gaps(examples, weights), examples.column("seconds")) >= SIMILAR
    return Model(weights, scale, rough, fit_thresholds(examples[examples.similar | passed], rough, miss_rate))


def _fit_scale(examples: Examples, weights: dict[str, float], shape: Scale) -> Scale:
    """Least squares. Ratings cannot show how chance likeness grows as sounds get shorter, so `shape` says that."""
    apart, seconds = gaps(examples, weights), examples.column("seconds")

    def scale(values: Array) -> Scale:
        midpoints = np.exp(values[0]) * np.array(shape.midpoints)
        return Scale(shape.seconds, midpoints.tolist(), (midpoints * values[2]).tolist(), float(values[1]))

    def errors(values: Array) -> Array:
        return np.asarray(scale(values).score(apart, seconds) - examples.scores)

    middle = np.log(np.median(apart / shape.midpoint(seconds)) + 0.01)
    bounds = np.transpose([(middle - 3, middle + 3), _NEAR, _WIDTH])
    return scale(optimize.least_squares(errors, bounds.mean(axis=0), bounds=bounds).x)


def fit_thresholds(wanted: Examples, rough: Rough, miss_rate: float) -> Thresholds:
    """Thresholds at which stages 1 and 2 together lose `miss_rate` of pairs like `wanted`."""
    return Thresholds(*(_upper_limit(wanted.column(name), miss_rate / 2) for name in ("stage_1", f"stage_2_{rough}")))


def _upper_limit(values: Array, share: float) -> float:
    """What `share` of new values will exceed. The largest of a few is too low, so Student's bound holds it up."""
    roots, count = np.cbrt(values), len(values)  # distances are skewed, and their cube roots nearly normal
    predicted = (roots.mean() + stats.t.ppf(1 - share, count - 1) * roots.std(ddof=1) * (1 + 1 / count) ** 0.5) ** 3
    return float(max(np.quantile(values, 1 - share), predicted, 0.01))
