"""One run of training: the paper's tables, and the model."""

from dataclasses import dataclass

from earmark.errors import ModelError
from earmark.perception import experiments
from earmark.perception.examples import Examples
from earmark.perception.experiments import Outcome, Selection
from earmark.perception.model import Model
from earmark.perception.recipes import FIRM, LOOSE, Recipe, choose, fit_model
from earmark.perception.scale import SIMILAR
from earmark.perception.selection import NAMED, Features

FEWEST_PAIRS = 12
FEWEST_OF_A_CLASS = 3


@dataclass(frozen=True, kw_only=True)
class Training:
    """What `train` found. Tables III and IV are empty when too few pairs can be held out."""

    pairs: int
    similar_pairs: int
    held_out_pairs: int
    correlations: dict[str, float]
    """Table II."""
    selections: list[Selection]
    """Table III, on the pairs that are not held out."""
    outcomes: list[Outcome]
    """Table IV, on the held-out pairs."""
    chosen: str
    """The name of the feature set that the model has."""
    miss_rate: float
    model: Model
    """Fitted on all pairs."""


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


def run_training(examples: Examples, *, features: Features | None, miss_rate: float) -> Training:
    """Select and test features, then fit a model: on `features`, or else on the set that ranks unseen pairs best."""
    training, test = examples.relative().held_out()
    selections = experiments.selections(training) if test.has_both_classes and training.has_both_classes else []
    sets = NAMED | {f"SFFS from {selection.start}": selection.features for selection in selections}
    candidates = {"general": NAMED["general"]} | sets
    if features:
        candidates = {next((name for name in sets if sets[name] == features), "given"): features}
    recipes = [Recipe(name, chosen, shrinkage) for name, chosen in candidates.items() for shrinkage in (FIRM, LOOSE)]
    recipe = choose(examples, recipes)
    return Training(
        pairs=len(examples),
        similar_pairs=int(examples.similar.sum()),
        held_out_pairs=len(test),
        correlations=experiments.correlations(examples),
        selections=selections,
        outcomes=experiments.outcomes(training, test, sets | candidates),
        chosen=recipe.name,
        miss_rate=miss_rate,
        model=fit_model(examples, recipe, miss_rate=miss_rate),
    )
