"""One run of training: the paper's tables, the model, and how it compares with the shipped one."""

from dataclasses import dataclass

from earmark.errors import ModelError
from earmark.perception import experiments
from earmark.perception.adaptation import Candidate, Learned, adapt
from earmark.perception.examples import Examples
from earmark.perception.experiments import Outcome, Selection
from earmark.perception.model import Model, load_model
from earmark.perception.recipes import FIRM, LOOSE, Recipe, choose, fit_model
from earmark.perception.scale import SIMILAR
from earmark.perception.selection import NAMED, Features
from earmark.perception.validation import Merit, cross_validate

FEWEST_PAIRS = 12
FEWEST_OF_A_CLASS = 3
_PRIORS = ("general", "speech", "frames")  # feature sets that are a shipped model's


@dataclass(frozen=True, kw_only=True)
class SideBySide:
    """The shipped model and the trained one, on the same held-out ratings."""

    shipped: Merit
    trained: Merit


@dataclass(frozen=True, kw_only=True)
class Training:
    """What `train` found. Tables III and IV are empty when too few pairs can be held out."""

    pairs: int
    similar_pairs: int
    unrated_pairs: int
    """Random pairs of the rated sounds that were supplied as unlike."""
    held_out_pairs: int
    correlations: dict[str, float]
    """Table II."""
    selections: list[Selection]
    """Table III, on the pairs that are not held out."""
    outcomes: list[Outcome]
    """Table IV, on the held-out pairs."""
    chosen: str
    """The name of the feature set that the model has."""
    learned: Learned
    """What was fitted to the ratings, besides the thresholds."""
    miss_rate: float
    model: Model
    """Fitted on all pairs."""
    shipped: str | None
    """The name of the shipped model that suits the pairs."""
    side_by_side: SideBySide | None
    """None when too few ratings can be held out."""
    advised: bool
    """Whether the model beat the shipped one there."""


def check_scores(scores: list[float]) -> None:
    """Refuse ratings that no model can be fitted to."""
    similar = sum(score >= SIMILAR for score in scores)
    if len(scores) < FEWEST_PAIRS:
        raise ModelError(f"too few pairs to train on: {len(scores)} are rated. Rate {FEWEST_PAIRS} or more.")
    if min(similar, len(scores) - similar) < FEWEST_OF_A_CLASS:
        raise ModelError(
            f"training needs both classes, but {similar} pairs are similar ({SIMILAR} or more) and "
            f"{len(scores) - similar} are not. Rate at least {FEWEST_OF_A_CLASS} of each."
        )


def run_training(
    examples: Examples, *, features: Features | None, miss_rate: float, shipped: Model | None = None
) -> Training:
    """Select and test features, then fit a model, and compare it with `shipped`.

    The model is adapted from `shipped`, or from the shipped model whose set `features` is. For other features, or with
    no `shipped`, it is fitted from equal weights to the ratings alone: on `features`, or else on the set that ranks
    unseen pairs best.
    """
    rated = examples.rated
    training, test = rated.relative().held_out()
    selections = experiments.selections(training) if test.has_both_classes and training.has_both_classes else []
    sets = NAMED | {f"SFFS from {selection.start}": selection.features for selection in selections}
    choices = {"general": NAMED["general"]} | sets
    if features:
        choices = {next((name for name in sets if set(sets[name]) == set(features)), "given"): features}
    to_beat = cross_validate(lambda _: shipped, examples) if shipped else None
    prior = next((load_model(name) for name in _PRIORS if name in choices), None) if features else shipped
    if shipped and prior:
        best = adapt(examples, prior, to_beat, may_add=not features, miss_rate=miss_rate)
    else:
        best = _from_equal_weights(examples, choices, miss_rate)
    both = SideBySide(shipped=to_beat, trained=best.merit) if to_beat and best.merit else None
    return Training(
        pairs=len(rated),
        similar_pairs=int(rated.similar.sum()),
        unrated_pairs=len(examples.unrated),
        held_out_pairs=len(test),
        correlations=experiments.correlations(rated),
        selections=selections,
        outcomes=experiments.outcomes(training, test, sets | choices),
        chosen=best.features,
        learned=best.learned,
        miss_rate=miss_rate,
        model=best.fit(examples),
        shipped=shipped.name if shipped else None,
        side_by_side=both,
        advised=both is not None and both.trained.beats(both.shipped),
    )


def _from_equal_weights(examples: Examples, choices: dict[str, Features], miss_rate: float) -> Candidate:
    """The paper's procedure, which uses no unrated pair."""
    recipes = [Recipe(name, chosen, shrinkage) for name, chosen in choices.items() for shrinkage in (FIRM, LOOSE)]
    recipe = choose(examples.rated, recipes)

    def fit(pairs: Examples) -> Model:
        return fit_model(pairs.rated, recipe, miss_rate=miss_rate)

    return Candidate(features=recipe.name, learned="weights and scale", fit=fit, merit=cross_validate(fit, examples))
