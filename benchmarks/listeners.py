"""Does the score rank pairs as listeners do, in listening tests that the model never saw?

    python -m benchmarks.listeners

Each family of timbre studies, and each other folder of ratings, is left out in turn. `earmark train`'s whole
procedure, which is also the shipped general model's, runs on the rest. The measure is that of the `ratings` trial.
The functions named for tables repeat the paper's experiments on all of the ratings.
"""

import json
from functools import cache

import numpy as np

from benchmarks.trials import ratings as trial
from earmark.features.measured import PAPER_FEATURES
from earmark.pairs.compare import compare_table
from earmark.perception import experiments
from earmark.perception.examples import Examples
from earmark.perception.recipes import MISS_RATE
from earmark.perception.report import run_training
from earmark.perception.selection import NAMED, Features
from training.listeners import TABLES, rated


def by_folder(scores: np.ndarray) -> dict[str, float]:
    return {
        table.parent.name: round(trial.score(table, scores[rated()[1] == table.parent.name]), 3) for table in TABLES
    }


def left_out(features: Features | None = None) -> np.ndarray:
    """Each pair's score from a model that was trained without its part."""
    examples, _, parts = rated()
    scores = np.empty(len(examples))
    for part in np.unique(parts):
        model = run_training(examples[parts != part], features=features, miss_rate=MISS_RATE).model
        unseen = examples[parts == part]
        scores[parts == part] = model.score_distances(unseen.columns(list(model.weights)), unseen.column("seconds"))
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
    shipped = [result for table in TABLES for result in compare_table(table)]
    fitted, as_speech = np.array([r.score for r in shipped]), np.array([r.model == "speech" for r in shipped])
    figures = {
        "left out": by_folder(np.where(as_speech, fitted, left_out())),  # the speech model has seen no ratings
        "S1, left out": by_folder(left_out(NAMED["S1"])),
        "MFCC DTW": by_folder(-rated()[0].column("mfcc")),
        "pairs taken for speech": int(as_speech.sum()),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
