"""Does the score rank pairs as listeners do, in listening tests that the model never saw?

    python -m benchmarks.listeners

Each family of timbre studies, and each other folder of ratings, is left out in turn. The weights of `frames` are fitted
to the rest, and `general` is made from them as the shipped one is. The measure is that of the `ratings` trial.
The functions named for tables repeat the paper's experiments on all of the ratings.
"""

import json
from collections.abc import Callable
from functools import cache

import numpy as np

from benchmarks.trials import ratings as trial
from earmark.features.measured import PAPER_FEATURES
from earmark.perception import experiments
from earmark.perception.examples import Examples
from earmark.perception.recipes import MISS_RATE, gaps
from earmark.perception.report import run_training
from earmark.perception.selection import NAMED, Features
from training.listeners import TABLES, rated
from training.perception.kinds import with_embedding


def by_folder(scores: np.ndarray) -> dict[str, float]:
    return {
        table.parent.name: round(trial.score(table, scores[rated()[1] == table.parent.name]), 3) for table in TABLES
    }


def left_out(features: Features, changed: Callable[[dict], dict] = dict) -> np.ndarray:
    """Each pair's gap, negated, under weights that were fitted without its part and then `changed`."""
    examples, _, parts = rated()
    scores = np.empty(len(examples))
    for part in np.unique(parts):
        model = run_training(examples[parts != part], features=features, miss_rate=MISS_RATE).model
        scores[parts == part] = -gaps(examples[parts == part], changed(model.weights))
    return scores


def table_2() -> list[dict]:
    """Each distance's correlation with the ratings. The first 27 are the paper's."""
    return [{"feature": name, "correlation": value} for name, value in experiments.correlations(rated()[0]).items()]


@cache
def _parted() -> tuple[Examples, Examples]:
    return rated()[0].relative().held_out()


@cache
def table_3() -> list[dict]:
    """SFFS among the paper's 27 features, from each of its starting sets."""
    return [vars(selection) for selection in experiments.selections(_parted()[0], PAPER_FEATURES)]


def table_4() -> list[dict]:
    """Accuracy, recall and false alarms on held-out sounds: for the paper's sets, Table III's and the shipped."""
    selected = {f"SFFS from {row['start']}": row["features"] for row in table_3()}
    return [vars(outcome) for outcome in experiments.outcomes(*_parted(), NAMED | selected)]


def table_8() -> list[dict]:
    """Each stage as the only judge of held-out pairs."""
    stages = {"stage 1": ("stage_1",), "stage 2": ("stage_2_mfcc",)}
    stages |= {f"stage 3, {name}": NAMED[name] for name in ("S1", "general")}
    return [vars(outcome) for outcome in experiments.outcomes(*_parted(), stages)]


def main() -> None:
    figures = {
        "general, left out": by_folder(left_out(NAMED["frames"], with_embedding)),
        "frames, left out": by_folder(left_out(NAMED["frames"])),
        "S1, left out": by_folder(left_out(NAMED["S1"])),
        "MFCC DTW": by_folder(-rated()[0].column("mfcc")),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
