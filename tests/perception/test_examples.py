from itertools import combinations

import numpy as np
import pytest

from earmark.perception import experiments
from earmark.perception.examples import COLUMNS, Examples
from earmark.perception.recipes import FIRM, LOOSE, Recipe, choose, fit_model, fit_thresholds
from earmark.perception.selection import NAMED

DESIGNS = {
    "every pair": list(combinations(range(30), 2)),
    "small tests": [(10 * test + a, 10 * test + b) for test in range(8) for a, b in combinations(range(6), 2)],
    "a few clips with their results": [(100 * clip, 100 * clip + n) for clip in range(3) for n in range(1, 20)],
    "separate pairs": [(2 * n, 2 * n + 1) for n in range(60)],
    "a chain": [(n, n + 1) for n in range(200)],
}


def examples(sounds, heard=("zcr",), seed=0, sets=None):
    """Random distances, and a listener who hears those in `heard`."""
    random = np.random.default_rng(seed)
    measured = random.uniform(0.1, 2, (len(sounds), len(COLUMNS)))
    measured[:, COLUMNS.index("seconds")] = 1
    gaps = measured[:, [COLUMNS.index(name) for name in heard]].mean(axis=1) + random.normal(0, 0.05, len(sounds))
    return Examples(
        measured, 1 + 3 / (1 + gaps**4), np.zeros(len(sounds), int) if sets is None else sets, np.array(sounds)
    )


@pytest.mark.parametrize("design", DESIGNS)
def test_no_sound_is_on_both_sides_of_a_split(design):
    pairs = examples(DESIGNS[design])
    splits = [*pairs.folds(), pairs.held_out()]
    assert len(splits) >= 4
    for training, test in splits:
        assert len(training) >= len(test) > 0
        assert not set(training.sounds.ravel()) & set(test.sounds.ravel())


@pytest.mark.parametrize("design", ["small tests", "a few clips with their results", "separate pairs"])
def test_every_pair_is_tested_where_the_design_allows(design):
    assert sum(len(test) for _, test in examples(DESIGNS[design]).folds()) == len(DESIGNS[design])


def test_one_clip_with_its_results_cannot_be_split():
    pairs = examples([(0, n) for n in range(1, 30)])
    assert not list(pairs.folds())
    assert experiments.selections(pairs) == experiments.outcomes(*pairs.held_out(), NAMED) == []


def test_correlations_are_within_sets():
    pairs = examples(DESIGNS["every pair"], sets=np.arange(435) % 2)
    shifted = Examples(pairs.measured + 5 * pairs.sets[:, None], pairs.scores + pairs.sets, pairs.sets, pairs.sounds)
    found = experiments.correlations(shifted)
    by_set = [np.corrcoef(part.column("zcr"), part.scores)[0, 1] for part in (pairs[::2], pairs[1::2])]
    assert found.pop("zcr") == pytest.approx(np.mean(by_set), abs=1e-3)
    assert max(map(abs, found.values())) < 0.2


def test_selection_finds_what_the_listener_hears_from_every_start():
    training, test = examples([(2 * n, 2 * n + 1) for n in range(500)], heard=("zcr", "flux")).held_out()
    selections = experiments.selections(training)
    assert [{"zcr", "flux"} <= set(selection.features) for selection in selections] == [True] * 3
    selected, start = experiments.outcomes(training, test, {"selected": selections[0].features, "U1": NAMED["U1"]})
    assert min(selected.accuracy, selected.recall, 1 - selected.false_alarms) > 0.9
    assert start.accuracy < 0.6


def test_the_first_recipe_stands_until_another_is_clearly_better():
    recipes = [Recipe("general", NAMED["general"], FIRM), Recipe("S1", NAMED["S1"], LOOSE)]
    assert choose(examples(DESIGNS["every pair"], heard=("zcr",)), recipes).name == "S1"
    assert choose(examples(DESIGNS["every pair"], heard=("pitch",)), recipes).name == "general"


def test_the_scale_is_fitted_to_the_ratings():
    pairs = examples(DESIGNS["every pair"])
    model = fit_model(pairs, Recipe("given", ("zcr",)))
    assert model.scale.near == pytest.approx(4, abs=0.4)
    assert model.score_distances(np.array([[1], [1.5]]), np.ones(2)) == pytest.approx([2.5, 1.5], abs=0.1)


@pytest.mark.parametrize("count", [8, 1000])
def test_thresholds_keep_their_miss_rate_on_new_pairs(count):
    random, misses = np.random.default_rng(0), []
    for _ in range(100):
        fitted, new = (random.gamma(9, size=(size, len(COLUMNS))) for size in (count, 300))
        limits = fit_thresholds(Examples(fitted, *[np.zeros(count)] * 3), "mfcc", 0.1)
        stages = new[:, [COLUMNS.index("stage_1"), COLUMNS.index("stage_2_mfcc")]]
        misses.append((stages > [limits.means, limits.rough]).any(axis=1).mean())
    assert np.mean(misses) == pytest.approx(0.1, abs=0.03)
